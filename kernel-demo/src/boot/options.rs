//! The kernel's command line: `key=value` words.

use alloc::string::String;
use core::ffi::CStr;

pub struct Options(String);

impl Options {
    pub(super) fn new(line: &CStr) -> Self {
        Self(line.to_string_lossy().into_owned())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }
}
