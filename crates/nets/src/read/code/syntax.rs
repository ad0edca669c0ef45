//! The tree of a piece of code. Sequences are lists and not nests, so that the limit on nesting also
//! bounds the depth of whatever walks the tree.

use std::rc::Rc;

pub type Name = Rc<str>;

pub struct Syntax {
    /// Counted within the code.
    pub line: usize,
    pub form: Form,
}

pub enum Form {
    Number(f64),
    Boolean(bool),
    Text(Rc<str>),
    Name(Name),
    Array(Vec<Syntax>),
    Record(Vec<(Name, Syntax)>),
    Prefix(&'static str, Box<Syntax>),
    /// Operators that apply from left to right.
    Infix(Box<Syntax>, Vec<(&'static str, Syntax)>),
    Suffixed(Box<Syntax>, Vec<Suffix>),
    /// Statements and the last result. A chain of `?:` is one too.
    Block(Vec<Statement>, Box<Syntax>),
    /// Only ever the argument of a call, so nothing can call itself.
    Function(Box<Function>),
}

pub struct Suffix {
    pub line: usize,
    pub access: Access,
}

pub enum Access {
    Field(Name),
    Index(Syntax),
    /// The call of a method, or of a function if there is no name.
    Call(Option<Name>, Vec<Syntax>),
}

pub enum Statement {
    Const(Pattern, Syntax),
    /// A condition, and the result if it holds.
    Return(Syntax, Syntax),
}

pub enum Pattern {
    Name(Name),
    /// Fields, each with the name that it gets.
    Record(Vec<(Name, Name)>),
    Array(Vec<Option<Name>>),
}

pub struct Function {
    /// Only its body is written.
    pub is_bare: bool,
    pub parameters: Vec<Pattern>,
    pub body: Syntax,
}
