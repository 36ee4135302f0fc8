//! Generates the implementation of `Rebrand`.
//!
//! `At` only swaps the type's arguments, so no field is looked at. The bounds made here just let
//! the compiler see that the result is a well-formed type.

use crate::shape::{Shape, fresh_lifetime, mentions, projects};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericParam, Generics, Ident, Lifetime, PredicateType, Type, TypeParamBound};
use syn::{WherePredicate, parse_quote};

pub fn implement(shape: &Shape) -> TokenStream {
    let declared = declared_bounds(shape.generics);
    let (fixed, moving): (Vec<_>, Vec<_>) = (shape.generics.type_params())
        .map(|param| &param.ident)
        .partition(|name| is_fixed(name, shape, &declared));
    let target = fresh_lifetime("at");
    let mut rename = Rename { brand: shape.brand, target: &target, moving: &moving };

    let mut generics = shape.generics.clone();
    let bounds = &mut generics.make_where_clause().predicates;
    for name in fixed {
        bounds.push(parse_quote!(#name: 'static));
    }
    for name in &moving {
        bounds.push(parse_quote!(#name: ::gc_core::Rebrand));
        if !bounds_on(name, &declared).any(is_relaxed) {
            let at = rename.parameter(name);
            bounds.push(parse_quote!(for<#target> #at: ::core::marker::Sized));
        }
    }
    bounds.extend(declared.iter().flat_map(|predicate| rename.bounds(predicate)));

    let renamed = shape.generics.params.iter().map(|param| match param {
        GenericParam::Lifetime(_) => quote!(#target),
        GenericParam::Type(param) if moving.contains(&&param.ident) => {
            rename.parameter(&param.ident)
        }
        GenericParam::Type(syn::TypeParam { ident, .. })
        | GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(#ident),
    });
    let (name, (parameters, arguments, where_clause)) = (shape.name, generics.split_for_impl());
    quote! {
        #[automatically_derived]
        unsafe impl #parameters ::gc_core::Rebrand for #name #arguments #where_clause {
            type At<#target> = #name<#(#renamed),*>;
        }
    }
}

/// The bounds on types, from the parameter list and the `where` clause alike.
fn declared_bounds(generics: &Generics) -> Vec<PredicateType> {
    let inline = (generics.type_params())
        .map(|syn::TypeParam { ident, bounds, .. }| parse_quote!(#ident: #bounds));
    let clause = generics.where_clause.iter().flat_map(|clause| clause.predicates.iter().cloned());
    (inline.chain(clause))
        .filter_map(|predicate| match predicate {
            WherePredicate::Type(predicate) => Some(predicate),
            _ => None,
        })
        .collect()
}

fn bounds_on<'a>(
    name: &'a Ident,
    declared: &'a [PredicateType],
) -> impl Iterator<Item = &'a TypeParamBound> {
    (declared.iter())
        .filter(move |predicate| as_parameter(&predicate.bounded_ty) == Some(name))
        .flat_map(|predicate| &predicate.bounds)
}

fn as_parameter(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Path(ty) if ty.qself.is_none() => ty.path.get_ident(),
        Type::Group(group) => as_parameter(&group.elem),
        _ => None,
    }
}

/// Whether the bound is `?Sized`.
fn is_relaxed(bound: &TypeParamBound) -> bool {
    matches!(bound, TypeParamBound::Trait(bound) if bound.maybe.is_some())
}

/// Whether the parameter `name` is the same under every brand.
fn is_fixed(name: &Ident, shape: &Shape, declared: &[PredicateType]) -> bool {
    bounds_on(name, declared)
        .any(|bound| matches!(bound, TypeParamBound::Lifetime(it) if it.ident == "static"))
        || shape.fields().any(|field| field.skipped && mentions(field.ty, name))
        // `T::Item` names no trait, so it cannot be restated for `T::At`.
        || declared.iter().any(|predicate| projects(predicate, name))
}

/// Rewrites syntax from the type's own brand to `target`.
struct Rename<'a> {
    brand: Option<&'a Lifetime>,
    target: &'a Lifetime,
    moving: &'a [&'a Ident],
}

impl Rename<'_> {
    fn parameter(&self, name: &Ident) -> TokenStream {
        let target = self.target;
        quote!(<#name as ::gc_core::Rebrand>::At<#target>)
    }

    /// The trait bounds of `predicate`, under every brand. `At<'a>: 'a` covers lifetime bounds.
    fn bounds(&mut self, predicate: &PredicateType) -> Vec<WherePredicate> {
        let mut renamed = predicate.clone();
        self.visit_predicate_type_mut(&mut renamed);
        if renamed == *predicate {
            return Vec::new();
        }
        let (target, ty) = (self.target, &renamed.bounded_ty);
        (renamed.bounds.iter())
            .filter_map(|bound| match bound {
                TypeParamBound::Trait(syn::TraitBound { maybe: None, lifetimes, path, .. }) => {
                    // Binders may not nest, so all of them join ours.
                    let binders = renamed.lifetimes.iter().chain(lifetimes);
                    let others = binders.flat_map(|binder| &binder.lifetimes);
                    Some(parse_quote!(for<#target #(, #others)*> #ty: #path))
                }
                _ => None,
            })
            .collect()
    }
}

impl VisitMut for Rename<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if self.brand == Some(lifetime) {
            *lifetime = self.target.clone();
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        match as_parameter(ty).filter(|name| self.moving.contains(name)) {
            Some(name) => *ty = Type::Verbatim(self.parameter(name)),
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}
