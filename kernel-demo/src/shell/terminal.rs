//! The shell's end of the serial line: a terminal with line editing, or else a plain pipe.

use super::LONGEST;
use crate::cpu::park;
use crate::devices::serial::println;
use crate::devices::{clock, serial};
use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::convert::Infallible;
use core::time::Duration;
use core::{fmt, iter};
use noline::builder::EditorBuilder;
use noline::history::SliceHistory;
use noline::line_buffer::SliceBuffer;
use noline::sync_editor::Editor;

const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;
const ESCAPE: u8 = 0x1b;

/// How the editor asks where the cursor is: in the far corner, and then after the prompt.
const QUESTION: &[u8] = b"\x1b[6n";
/// What it hears if the terminal does not say.
const CORNER: &[u8] = b"\x1b[24;80R";
const AFTER_PROMPT: &[u8] = b"\x1b[24;3R";
const PATIENCE: Duration = Duration::from_millis(300);

pub enum Input {
    Line(String),
    Cancelled,
    End,
}

pub struct Terminal {
    editor: Option<Editor<SliceBuffer<'static>, SliceHistory<'static>>>,
    keys: Keys,
    in_mid_line: bool,
}

#[derive(Default)]
struct Keys {
    typed_ahead: VecDeque<u8>,
    last: u8,
    /// Where the editor's last question was asked.
    in_corner: bool,
}

impl Terminal {
    pub fn new(edits: bool) -> Self {
        let (mut keys, buffer) = (Keys::default(), || vec![0; 4096].leak());
        let editor = edits.then(|| {
            let builder = EditorBuilder::from_slice(buffer()).with_slice_history(buffer());
            builder.build_sync(&mut keys).expect("the serial port cannot fail")
        });
        Self { editor, keys, in_mid_line: false }
    }

    pub fn read(&mut self, prompt: &str) -> Input {
        let Some(editor) = &mut self.editor else { return self.read_plainly(prompt) };
        if let Ok(line) = editor.readline(prompt, &mut self.keys) {
            return Input::Line(line.into());
        }
        if self.keys.last == CTRL_D { Input::End } else { Input::Cancelled }
    }

    /// Echoes the line, so that the output reads like a dialogue.
    fn read_plainly(&mut self, prompt: &str) -> Input {
        serial::send(prompt.as_bytes());
        let mut bytes = iter::repeat_with(|| self.keys.next());
        let mut bytes = bytes.by_ref().take_while(|byte| ![b'\n', CTRL_D].contains(byte)).fuse();
        let line: Vec<u8> = bytes.by_ref().take(LONGEST.0 + 1).collect();
        bytes.for_each(drop);
        let line = String::from_utf8_lossy(&line).into_owned();
        println!("{}", line.trim_end());
        if self.keys.last == CTRL_D { Input::End } else { Input::Line(line) }
    }

    /// Ends a line that a program has left open.
    pub fn end_line(&mut self) {
        if core::mem::take(&mut self.in_mid_line) {
            println!("");
        }
    }
}

impl fmt::Write for Terminal {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.in_mid_line = text.chars().last().map_or(self.in_mid_line, |last| last != '\n');
        serial::send(text.as_bytes());
        Ok(())
    }
}

impl gc_lisp::Console for Terminal {
    fn is_interrupted(&mut self) -> bool {
        if self.editor.is_none() {
            return false;
        }
        while self.keys.poll() {}
        let interrupted = self.keys.typed_ahead.contains(&CTRL_C);
        if interrupted {
            self.keys.typed_ahead.clear();
        }
        interrupted
    }
}

impl Keys {
    /// Takes in a byte, if one has arrived and there is room.
    fn poll(&mut self) -> bool {
        let byte = (self.typed_ahead.len() < LONGEST.0).then(serial::receive).flatten();
        self.typed_ahead.extend(byte);
        byte.is_some()
    }

    fn next(&mut self) -> u8 {
        while self.typed_ahead.is_empty() && !self.poll() {
            park::sleep(Duration::from_millis(1));
        }
        self.last = self.typed_ahead.pop_front().expect("a byte has arrived");
        self.last
    }

    /// Puts the terminal's answer before all that was typed or pasted ahead of it, which the editor
    /// would otherwise lose.
    fn await_answer(&mut self, guess: &[u8]) {
        let (earlier, mut deadline) = (self.typed_ahead.len(), clock::now() + PATIENCE);
        let answer = loop {
            if self.poll() {
                deadline = clock::now() + PATIENCE;
                let new = &self.typed_ahead.make_contiguous()[earlier..];
                if let [before @ .., b'0'..=b'9', b'R'] = new
                    && let Some(start) = before.iter().rposition(|&byte| byte == ESCAPE)
                    && before[start + 1..].iter().all(|byte| b"[;0123456789".contains(byte))
                {
                    break self.typed_ahead.split_off(earlier + start).into();
                }
            } else if clock::now() > deadline {
                break guess.to_vec();
            } else {
                park::nap();
            }
        };
        answer.into_iter().rev().for_each(|byte| self.typed_ahead.push_front(byte));
    }
}

impl embedded_io::ErrorType for Keys {
    type Error = Infallible;
}

impl embedded_io::Read for Keys {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        Ok(buffer.first_mut().map_or(0, |first| {
            *first = self.next();
            1
        }))
    }
}

impl embedded_io::Write for Keys {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        serial::send(bytes);
        if bytes == QUESTION {
            self.in_corner = !self.in_corner;
            self.await_answer(if self.in_corner { CORNER } else { AFTER_PROMPT });
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
