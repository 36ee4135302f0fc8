//! Ways in which safe code once reached undefined behaviour.

mod marking;
mod platform;
