use gc_core::Trace;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

// These keep their contents outside the object, or move them without a barrier.
#[derive(Trace)]
struct Outside(Box<u8>, Vec<u8>, Rc<u8>, &'static u8, Cell<u8>, RefCell<u8>);

fn main() {}
