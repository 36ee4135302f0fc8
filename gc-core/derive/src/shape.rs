//! The deriving type, reduced to what the two implementations need.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Error, Generics, Ident, Lifetime, Member, Result, Type};

/// A struct or an enum that may derive `Trace`.
pub struct Shape<'a> {
    pub name: &'a Ident,
    pub generics: &'a Generics,
    /// The type's one lifetime, if it has one.
    pub brand: Option<&'a Lifetime>,
    pub is_enum: bool,
    /// A struct has one.
    pub variants: Vec<Variant<'a>>,
}

pub struct Variant<'a> {
    /// `Self` or `Self::Name`.
    pub path: TokenStream,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub skipped: bool,
}

impl<'a> Shape<'a> {
    pub fn of(input: &'a DeriveInput) -> Result<Self> {
        refuse_packed(&input.attrs)?;
        refuse_options(&input.attrs)?;
        let mut lifetimes = input.generics.lifetimes().map(|param| &param.lifetime);
        let brand = lifetimes.next();
        if let Some(second) = lifetimes.next() {
            let message = "a traced type has at most one lifetime, the brand of its slots";
            return Err(Error::new_spanned(second, message));
        }
        let variants = match &input.data {
            Data::Struct(data) => vec![Variant::of(quote!(Self), &data.fields, brand)?],
            Data::Enum(data) => (data.variants.iter())
                .map(|syn::Variant { attrs, ident, fields, .. }| {
                    refuse_options(attrs)?;
                    Variant::of(quote!(Self::#ident), fields, brand)
                })
                .collect::<Result<_>>()?,
            Data::Union(data) => {
                let message = "a union cannot be traced: nothing says which field it holds";
                return Err(Error::new_spanned(data.union_token, message));
            }
        };
        let is_enum = matches!(input.data, Data::Enum(_));
        Ok(Self { name: &input.ident, generics: &input.generics, brand, is_enum, variants })
    }

    /// The fields of all variants.
    pub fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }
}

impl<'a> Variant<'a> {
    fn of(path: TokenStream, fields: &'a syn::Fields, brand: Option<&Lifetime>) -> Result<Self> {
        let fields = fields.iter().zip(fields.members()).map(|(field, member)| {
            let skipped = is_skipped(&field.attrs)?;
            if skipped && brand.is_some_and(|brand| mentions_lifetime(&field.ty, brand)) {
                let message = "a skipped field must be `'static`, or it could hide a slot";
                return Err(Error::new_spanned(&field.ty, message));
            }
            Ok(Field { member, ty: &field.ty, skipped })
        });
        Ok(Self { path, fields: fields.collect::<Result<_>>()? })
    }
}

/// A lifetime for the generated code's own use.
pub fn fresh_lifetime(name: &str) -> Lifetime {
    Lifetime::new(&format!("'__{name}"), Span::call_site())
}

/// Whether `name` occurs in `syntax`, the arguments of macros included.
pub fn mentions(syntax: &impl ToTokens, name: &Ident) -> bool {
    flatten(syntax).iter().any(|token| matches!(token, TokenTree::Ident(ident) if ident == name))
}

/// Whether a path in `syntax` goes on after `name`, as in `T::Item`.
pub fn projects(syntax: &impl ToTokens, name: &Ident) -> bool {
    flatten(syntax).windows(3).any(|tokens| {
        matches!(tokens, [TokenTree::Ident(ident), TokenTree::Punct(a), TokenTree::Punct(b)]
            if ident == name && a.as_char() == ':' && b.as_char() == ':'
                && a.spacing() == proc_macro2::Spacing::Joint)
    })
}

fn mentions_lifetime(syntax: &impl ToTokens, lifetime: &Lifetime) -> bool {
    flatten(syntax).windows(2).any(|tokens| {
        matches!(tokens, [TokenTree::Punct(tick), TokenTree::Ident(ident)]
            if tick.as_char() == '\'' && *ident == lifetime.ident)
    })
}

fn flatten(syntax: &impl ToTokens) -> Vec<TokenTree> {
    let leaves = |token| match token {
        TokenTree::Group(group) => flatten(&group.stream()),
        leaf => vec![leaf],
    };
    syntax.to_token_stream().into_iter().flat_map(leaves).collect()
}

fn named<'a>(attributes: &'a [Attribute], name: &'a str) -> impl Iterator<Item = &'a Attribute> {
    attributes.iter().filter(move |attribute| attribute.path().is_ident(name))
}

fn is_skipped(attributes: &[Attribute]) -> Result<bool> {
    let mut skipped = false;
    for attribute in named(attributes, "trace") {
        attribute.parse_nested_meta(|option| {
            skipped = option.path.is_ident("skip");
            if skipped { Ok(()) } else { Err(option.error("the only option is `skip`")) }
        })?;
    }
    Ok(skipped)
}

fn refuse_options(attributes: &[Attribute]) -> Result<()> {
    match named(attributes, "trace").next() {
        Some(attribute) => Err(Error::new_spanned(attribute, "`#[trace(skip)]` goes on a field")),
        None => Ok(()),
    }
}

fn refuse_packed(attributes: &[Attribute]) -> Result<()> {
    let packed = Ident::new("packed", Span::call_site());
    match named(attributes, "repr").find(|attribute| mentions(attribute, &packed)) {
        Some(attribute) => Err(Error::new_spanned(
            attribute,
            "a packed type cannot be traced, as slots must be aligned; wrap it in `Untraced`",
        )),
        None => Ok(()),
    }
}
