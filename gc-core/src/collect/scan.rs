//! Scanning the objects that the trace loop's fast path leaves: arrays, enums, weak references,
//! and those with an identity.

use super::trace::Tracer;
use crate::base::{Address, Bytes, Span};
use crate::object::{Form, Object, Shape};

/// How much of a large array one task scans.
const SLICE: Bytes = Bytes::words(512);

impl Tracer<'_> {
    /// Scans any object; of a large array, only `window` if there is one.
    #[inline(never)]
    pub(super) fn scan_unusual(&mut self, object: Object, window: Option<Span>) {
        if let Some(identity) = object.header().entry() {
            self.wake_ephemerons(identity);
        }
        let header = object.header().plain();
        let shape = header.shape();
        let size = object.size(shape);
        match (shape.form, window) {
            _ if header.is_inert() || shape.is_leaf() => {}
            (Form::Weak | Form::Soft | Form::Ephemeron, _) => {
                self.scan_reference(object, shape.form)
            }
            (Form::Array, None) if size > self.parts.space.geometry.large() => {
                self.scan_slice(object, shape, object.address());
            }
            _ => {
                self.scan_window(object, shape, window.unwrap_or(Span::at(object.address(), size)))
            }
        }
    }

    /// Scans a large array a slice at a time, so that workers can share it and steps stay short.
    pub(super) fn scan_slice(&mut self, array: Object, shape: &Shape, start: Address) {
        let end = array.address() + array.size(shape);
        let rest = Span { start: start + SLICE.max(shape.stride.align_up(Bytes::WORD)), end };
        if !rest.is_empty() && !self.push_to_resume(rest.start) {
            self.trace.grey.add(&self.parts.space, rest);
        }
        self.scan_window(array, shape, Span { start, end: rest.start.min(end) });
    }

    /// Visits the slots of `object` near `window`, all as strong.
    pub(super) fn scan_window(&mut self, object: Object, shape: &Shape, window: Span) {
        self.work += window.size().0 / Bytes::words(4).0;
        object.each_slot_near(
            shape,
            window,
            self.map().origin(),
            #[inline(always)]
            |slot| self.visit(slot),
        );
    }
}
