//! Compiles the TypeScript in Petrinaut's files to nodes of the model's graph. Nothing runs it.
//!
//! `lexer` and `parser` make a `syntax` tree. `compiler` walks that once with symbolic `value`s, so
//! records, arrays and callbacks vanish and only arithmetic is left. `lists` and `library` have the
//! methods and functions that code may call.

mod compiler;
mod lexer;
mod library;
mod lists;
mod parser;
mod syntax;
mod value;

pub use compiler::{Compiler, Role};
pub use parser::{body, expression, function};
pub use syntax::{Name, Syntax};
pub use value::{Fields, Part, Type, Value};

/// Why some code is refused.
pub struct Problem {
    /// Counted within the code.
    pub line: usize,
    pub message: String,
}

impl Problem {
    fn new(line: usize, message: &str) -> Self {
        let message = message.to_owned();
        Self { line, message }
    }
}

/// The compiler knows which line a message is about.
pub type Compiled<T> = Result<T, String>;
