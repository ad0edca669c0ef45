//! Parses the part of TypeScript that Petrinaut compiles, and refuses the rest by name.

use super::Problem;
use super::lexer::{self, Kind, Lexeme};
use super::syntax::{Access, Form, Function, Name, Pattern, Statement, Suffix, Syntax};

const MAX_BYTES: usize = 256 << 10;
const MAX_NESTING: usize = 64;

/// From the loosest binding to the tightest.
const OPERATORS: [&[&str]; 7] = [
    &["||"],
    &["&&"],
    &["===", "!==", "==", "!="],
    &["<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/", "%"],
    &["**"],
];

type Parsed<T> = Result<T, Problem>;

/// Statements that end in `return`.
pub fn body(code: &str) -> Parsed<Syntax> {
    Parser::new(code)?.whole(|parser| parser.block(""))
}

pub fn expression(code: &str) -> Parsed<Syntax> {
    Parser::new(code)?.whole(Parser::expression)
}

/// Either `export default Wrapper(function)`, or a body in which `parameters` are in scope.
pub fn function(code: &str, wrapper: &str, parameters: [&str; 2]) -> Parsed<Function> {
    let mut parser = Parser::new(code)?;
    while parser.is("import") && parser.ahead(1).written == "type" {
        while !matches!(parser.take().kind, Kind::Text(_) | Kind::End) {}
        parser.accept(";");
    }
    if !parser.accept("export") {
        return Ok(Function {
            is_bare: true,
            parameters: parameters.map(|it| Pattern::Name(it.into())).into(),
            body: parser.whole(|parser| parser.block(""))?,
        });
    }
    parser.whole(|parser| {
        (["default", wrapper, "("].into_iter()).try_for_each(|it| parser.expect(it))?;
        let function = parser.function()?;
        parser.accept(",");
        parser.expect(")").map(|()| function)
    })
}

/// Names what `written` starts, if that is something that the language lacks.
fn unsupported(written: &str) -> Option<String> {
    let (what, advice) = match written {
        "for" | "while" | "do" => ("a loop", "; use map or reduce"),
        "let" | "var" => ("a variable", "; use const"),
        "=" | "+=" | "-=" | "*=" | "/=" | "**=" | "++" | "--" => ("assignment", ""),
        "..." => ("spread", "; list each item"),
        "function" | "=>" => ("a function", " except as the argument of a call"),
        "??" | "?." | "&" | "|" | "^" | "~" | "<<" | "typeof" | "instanceof" | "in" | "new"
        | "void" | "delete" | "await" | "yield" => ("this operator", ""),
        "switch" | "try" | "throw" | "class" | "import" | "export" | "break" | "continue"
        | "enum" | "with" | "debugger" => ("this statement", " here"),
        "null" | "undefined" | "this" => ("this value", ""),
        _ => return None,
    };
    Some(format!("{what} (`{written}`) is not supported{advice}"))
}

struct Parser<'a> {
    lexemes: Vec<Lexeme<'a>>,
    at: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn new(code: &'a str) -> Parsed<Self> {
        if code.len() > MAX_BYTES {
            return Err(Problem::new(1, "the code is past the limit of 256 KiB"));
        }
        Ok(Self {
            lexemes: lexer::split(code)?,
            at: 0,
            nesting: 0,
        })
    }

    fn whole<T>(mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let parsed = parse(&mut self)?;
        while self.accept(";") {}
        match self.ahead(0).kind {
            Kind::End => Ok(parsed),
            _ => Err(self.expected("the end of the code")),
        }
    }

    fn ahead(&self, steps: usize) -> &Lexeme<'a> {
        &self.lexemes[(self.at + steps).min(self.lexemes.len() - 1)]
    }

    fn line(&self) -> usize {
        self.ahead(0).line
    }

    fn starts_line(&self) -> bool {
        self.at > 0 && self.lexemes[self.at - 1].line < self.line()
    }

    fn take(&mut self) -> &Lexeme<'a> {
        let taken = self.at;
        self.at = (taken + 1).min(self.lexemes.len() - 1);
        &self.lexemes[taken]
    }

    fn is(&self, written: &str) -> bool {
        self.ahead(0).written == written
    }

    fn accept(&mut self, written: &str) -> bool {
        self.is(written) && self.take().written == written
    }

    fn expect(&mut self, written: &str) -> Parsed<()> {
        (self.accept(written).then_some(())).ok_or_else(|| self.expected(&format!("`{written}`")))
    }

    fn refuse<T>(&self, message: &str) -> Parsed<T> {
        Err(Problem::new(self.line(), message))
    }

    fn expected(&self, what: &str) -> Problem {
        let next: String = self.ahead(0).written.chars().take(40).collect();
        let message = unsupported(&next).unwrap_or_else(|| match &*next {
            "" => format!("expected {what} at the end"),
            _ => format!("expected {what} at {next:?}"),
        });
        Problem::new(self.line(), &message)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return self.refuse(&format!(
                "the code nests deeper than the limit of {MAX_NESTING}"
            ));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Items with commas between them, and perhaps after them.
    fn list<T>(&mut self, closing: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(closing) {
            items.push(item(self)?);
            if !self.accept(",") && !self.is(closing) {
                return Err(self.expected(&format!("`,` or `{closing}`")));
            }
        }
        Ok(items)
    }

    fn word(&mut self) -> Parsed<Name> {
        match self.ahead(0).kind {
            Kind::Word => Ok(self.take().written.into()),
            _ => Err(self.expected("a name")),
        }
    }

    fn key(&mut self) -> Parsed<Name> {
        match self.ahead(0).kind.clone() {
            Kind::Text(text) => {
                self.take();
                Ok(text)
            }
            _ if self.is("[") => self.refuse("a computed key (`[...]:`) is not supported"),
            _ => self.word(),
        }
    }

    /// Statements up to `closing`. Every way through them must return.
    fn block(&mut self, closing: &str) -> Parsed<Syntax> {
        let (line, mut statements) = (self.line(), Vec::new());
        let result = loop {
            if self.accept("const") {
                self.constants(&mut statements)?;
            } else if self.accept("if") {
                self.expect("(")?;
                let condition = self.expression()?;
                self.expect(")")?;
                statements.push(Statement::Return(condition, self.branch()?));
                if self.accept("else") && !self.is("if") {
                    break self.branch()?;
                }
            } else if self.is("return") {
                break self.branch()?;
            } else if !self.accept(";") {
                return Err(self.wrong_statement());
            }
        };
        while self.accept(";") {}
        if !self.accept(closing) {
            return Err(self.expected("nothing more after the last `return`"));
        }
        let form = Form::Block(statements, Box::new(result));
        Ok(Syntax { line, form })
    }

    /// An expression that stands alone is most often the target of an assignment.
    fn wrong_statement(&mut self) -> Problem {
        let problem = self.expected("`const`, `if` or `return`");
        match self.expression() {
            Ok(_) if unsupported(self.ahead(0).written).is_some() => self.expected(""),
            _ => problem,
        }
    }

    fn constants(&mut self, statements: &mut Vec<Statement>) -> Parsed<()> {
        loop {
            let pattern = self.pattern()?;
            self.expect("=")?;
            statements.push(Statement::Const(pattern, self.expression()?));
            if !self.accept(",") {
                return self.end_statement();
            }
        }
    }

    fn end_statement(&mut self) -> Parsed<()> {
        match self.accept(";") || self.is("}") || self.is("") || self.starts_line() {
            true => Ok(()),
            false => Err(self.expected("an operator or `;`")),
        }
    }

    fn branch(&mut self) -> Parsed<Syntax> {
        if self.accept("{") {
            return self.nested(|parser| parser.block("}"));
        }
        if !self.accept("return") {
            return Err(self.wrong_statement());
        }
        if self.starts_line() || self.is(";") {
            let line = self.lexemes[self.at - 1].line;
            return Err(Problem::new(line, "`return` needs a value on its own line"));
        }
        let result = self.expression()?;
        self.end_statement().map(|()| result)
    }

    fn pattern(&mut self) -> Parsed<Pattern> {
        let pattern = if self.accept("{") {
            Pattern::Record(self.list("}", |parser| {
                let field = parser.key()?;
                let name = match parser.accept(":") {
                    true => parser.word()?,
                    false => field.clone(),
                };
                Ok((field, name))
            })?)
        } else if self.accept("[") {
            let item = |parser: &mut Self| (!parser.is(",")).then(|| parser.word()).transpose();
            Pattern::Array(self.list("]", item)?)
        } else {
            Pattern::Name(self.word()?)
        };
        self.skip_annotation().map(|()| pattern)
    }

    fn skip_annotation(&mut self) -> Parsed<()> {
        match self.accept(":") {
            true => self.skip_type(),
            false => Ok(()),
        }
    }

    fn skip_type(&mut self) -> Parsed<()> {
        loop {
            while ["readonly", "typeof", "keyof", "|", "-"]
                .iter()
                .any(|it| self.accept(it))
            {}
            match self.ahead(0) {
                Lexeme {
                    after_group: Some(after),
                    ..
                } => self.at = *after,
                Lexeme {
                    kind: Kind::Sign | Kind::End,
                    ..
                } => return Err(self.expected("a type")),
                _ => self.at += 1,
            }
            self.skip_type_arguments();
            while let Some(after) = self
                .ahead(0)
                .after_group
                .filter(|_| self.is("[") && !self.starts_line())
            {
                self.at = after;
            }
            if ![".", "|", "&"].iter().any(|it| self.accept(it)) {
                return Ok(());
            }
        }
    }

    fn skip_type_arguments(&mut self) {
        let mut depth = usize::from(self.accept("<"));
        while depth > 0 {
            match self.take().written {
                "<" => depth += 1,
                ">" => depth -= 1,
                "" => return,
                _ => {}
            }
        }
    }

    /// What follows the next word or group.
    fn after_group(&self) -> &str {
        let after = self.ahead(0).after_group.unwrap_or(self.at + 1);
        self.ahead(after - self.at).written
    }

    fn function(&mut self) -> Parsed<Function> {
        let is_arrow = !self.accept("function");
        if !is_arrow && !self.is("(") {
            self.word()?;
        }
        let parameters = match self.accept("(") {
            true => self.list(")", Self::pattern)?,
            false => vec![Pattern::Name(self.word()?)],
        };
        self.skip_annotation()?;
        if is_arrow {
            self.expect("=>")?;
        }
        let body = match self.is("{") {
            true => self.branch()?,
            false => self.expression()?,
        };
        Ok(Function {
            is_bare: false,
            parameters,
            body,
        })
    }

    fn argument(&mut self) -> Parsed<Syntax> {
        if !(self.is("function") || matches!(self.after_group(), "=>" | ":")) {
            return self.expression();
        }
        let line = self.line();
        let form = Form::Function(Box::new(self.function()?));
        Ok(Syntax { line, form })
    }

    fn expression(&mut self) -> Parsed<Syntax> {
        self.nested(|parser| {
            let (line, mut cases) = (parser.line(), Vec::new());
            let mut last = parser.infix(0)?;
            while parser.accept("?") {
                cases.push(Statement::Return(last, parser.expression()?));
                parser.expect(":")?;
                last = parser.infix(0)?;
            }
            if cases.is_empty() {
                return Ok(last);
            }
            let form = Form::Block(cases, Box::new(last));
            Ok(Syntax { line, form })
        })
    }

    /// Operators that bind at least as tightly as those of level `loosest`.
    fn infix(&mut self, loosest: usize) -> Parsed<Syntax> {
        let (first, mut rest) = (self.prefixed()?, Vec::new());
        while let Some((level, sign)) = (OPERATORS.iter().enumerate().skip(loosest))
            .find_map(|(level, signs)| Some((level, *signs.iter().find(|it| self.is(it))?)))
        {
            self.take();
            // Only `**` groups from the right.
            let tighter = level + usize::from(sign != "**");
            rest.push((sign, self.nested(|parser| parser.infix(tighter))?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        let (line, form) = (first.line, Form::Infix(Box::new(first), rest));
        Ok(Syntax { line, form })
    }

    fn prefixed(&mut self) -> Parsed<Syntax> {
        let line = self.line();
        let Some(sign) = ["-", "+", "!"].into_iter().find(|it| self.accept(it)) else {
            return self.suffixed();
        };
        let form = Form::Prefix(sign, Box::new(self.nested(Self::prefixed)?));
        match self.is("**") {
            true => self.refuse("a sign before `**` needs parentheses, as in `-(a ** b)`"),
            false => Ok(Syntax { line, form }),
        }
    }

    fn suffixed(&mut self) -> Parsed<Syntax> {
        let (first, mut suffixes) = (self.operand()?, Vec::new());
        loop {
            let line = self.line();
            let access = if self.accept(".") {
                let name = self.word()?;
                if matches!(&*name, "map" | "reduce") {
                    self.skip_type_arguments();
                }
                match self.accept("(") {
                    true => Access::Call(Some(name), self.list(")", Self::argument)?),
                    false => Access::Field(name),
                }
            } else if self.accept("(") {
                Access::Call(None, self.list(")", Self::argument)?)
            } else if self.accept("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Access::Index(index)
            } else if !self.starts_line() && self.accept("!") {
                continue;
            } else if !self.starts_line() && (self.accept("as") || self.accept("satisfies")) {
                self.skip_type()?;
                continue;
            } else {
                break;
            };
            suffixes.push(Suffix { line, access });
        }
        if suffixes.is_empty() {
            return Ok(first);
        }
        let (line, form) = (first.line, Form::Suffixed(Box::new(first), suffixes));
        Ok(Syntax { line, form })
    }

    fn operand(&mut self) -> Parsed<Syntax> {
        let line = self.line();
        if self.after_group() == "=>" {
            return self.refuse(&unsupported("=>").unwrap_or_default());
        }
        let form = if self.accept("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        } else if self.accept("[") {
            Form::Array(self.list("]", Self::expression)?)
        } else if self.accept("{") {
            Form::Record(self.list("}", Self::entry)?)
        } else {
            let form = match (&self.ahead(0).kind, self.ahead(0).written) {
                (Kind::Number(number), _) => Form::Number(*number),
                (Kind::Text(text), _) => Form::Text(text.clone()),
                (Kind::Word, word @ ("true" | "false")) => Form::Boolean(word == "true"),
                (Kind::Word, word) if unsupported(word).is_none() => Form::Name(word.into()),
                _ => return Err(self.expected("a value")),
            };
            self.take();
            form
        };
        Ok(Syntax { line, form })
    }

    fn entry(&mut self) -> Parsed<(Name, Syntax)> {
        let (line, key) = (self.line(), self.key()?);
        if self.accept(":") {
            return Ok((key, self.expression()?));
        }
        let form = Form::Name(key.clone());
        Ok((key, Syntax { line, form }))
    }
}
