//! Splits source text into tokens.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    Open,
    OpenVector,
    Close,
    Quote,
    Dot,
    /// What stands between the quotes, escapes and all.
    String(&'a str),
    Atom(&'a str),
    /// A string or a comment that the text ends in.
    Unclosed(&'static str),
}

#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    rest: &'a str,
    /// The line on which the last token starts.
    pub line: usize,
    /// The line on which `rest` starts.
    next_line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { rest: source.trim_start_matches('\u{feff}'), line: 1, next_line: 1 }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        // A line ends with LF, CRLF or CR.
        let lone_returns = taken.matches('\r').count() - taken.matches("\r\n").count();
        self.next_line += taken.matches('\n').count() + lone_returns;
        self.rest = rest;
        taken
    }

    fn take_until(&mut self, end: impl FnMut(char) -> bool) -> &'a str {
        self.take(self.rest.find(end).unwrap_or(self.rest.len()))
    }

    fn string(&mut self) -> Token<'a> {
        self.take(1);
        let mut escaped = false;
        let text = self.take_until(|next| {
            let ends = next == '"' && !escaped;
            escaped = next == '\\' && !escaped;
            ends
        });
        if self.rest.is_empty() {
            return Token::Unclosed("string");
        }
        self.take(1);
        Token::String(text)
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            self.take_until(|next| !next.is_whitespace());
            self.line = self.next_line;
            let (length, token) = match self.rest.as_bytes() {
                [] => return None,
                [b';', ..] => {
                    self.take_until(|next| matches!(next, '\n' | '\r'));
                    continue;
                }
                [b'#', b'|', ..] => match self.rest[2..].find("|#") {
                    Some(length) => {
                        self.take(length + 4);
                        continue;
                    }
                    None => (self.rest.len(), Token::Unclosed("comment")),
                },
                [b'#', b'(', ..] => (2, Token::OpenVector),
                [b'(', ..] => (1, Token::Open),
                [b')', ..] => (1, Token::Close),
                [b'\'', ..] => (1, Token::Quote),
                [b'"', ..] => return Some(self.string()),
                _ => {
                    let atom = self.take_until(|it| it.is_whitespace() || "()\";".contains(it));
                    return Some(if atom == "." { Token::Dot } else { Token::Atom(atom) });
                }
            };
            self.take(length);
            return Some(token);
        }
    }
}

/// Whether `source` ends inside an expression, so that a prompt should ask for another line.
pub fn is_unfinished(source: &str) -> bool {
    let (mut depth, mut last) = (0usize, None);
    for token in Tokens::new(source) {
        match token {
            Token::Open | Token::OpenVector => depth += 1,
            Token::Close if depth == 0 => return false,
            Token::Close => depth -= 1,
            _ => {}
        }
        last = Some(token);
    }
    depth > 0 || matches!(last, Some(Token::Quote | Token::Unclosed(_)))
}
