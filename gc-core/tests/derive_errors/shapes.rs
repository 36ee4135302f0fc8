use gc_core::Trace;

#[derive(Trace)]
struct TwoLifetimes<'gc, 'other>(&'gc u8, &'other u8);

#[derive(Trace)]
union Either {
    number: usize,
}

#[derive(Trace)]
#[repr(C, packed(2))]
struct Packed(u8, usize);

#[derive(Trace)]
struct SkippedBrand<'gc>(#[trace(skip)] &'gc u8);

#[derive(Trace)]
struct UnknownOption(#[trace(ignore)] u8);

#[derive(Trace)]
enum SkippedVariant {
    #[trace(skip)]
    Number(u8),
}

fn main() {}
