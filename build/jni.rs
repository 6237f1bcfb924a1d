//! Turns `src/jni/natives.rs` into the JNI entry points and the Java class that declares them.

use quote::{ToTokens, format_ident, quote};
use std::{env, fs, path::Path};
use syn::{Attribute, Expr, FnArg, Item, ItemConst, ItemFn, Lit, ReturnType, Type, Visibility};

const SOURCE: &str = "src/jni/natives.rs";
const CLASS: &str = "bindings/java/src/main/java/dev/weft/Native.java";

pub fn generate() {
    for input in [SOURCE, CLASS] {
        println!("cargo::rerun-if-changed={input}");
    }
    let source = fs::read_to_string(SOURCE).expect("the natives are readable");
    let (mut entries, mut members) = (String::new(), String::new());
    for item in syn::parse_file(&source).expect("the natives are valid Rust").items {
        match item {
            Item::Fn(function) if matches!(function.vis, Visibility::Public(_)) => {
                entries += &entry_point(&function);
                members += &java_method(&function);
            }
            Item::Const(constant) if matches!(constant.vis, Visibility::Public(_)) => {
                members += &java_constant(&constant);
            }
            _ => {}
        }
    }
    let version = fingerprint(&members);
    entries += &format!("pub const VERSION: i32 = {version};\n");
    let class = format!(
        "// Generated from {SOURCE} by `cargo build`. Do not edit.\n\
         package dev.weft;\n\n\
         /** The native library's entry points. */\n\
         final class Native {{\n    \
             /** It changes when any declaration here does. */\n    \
             static final int VERSION = {version};\n\n    \
             private Native() {{}}\n\
         {members}}}\n"
    );
    let out = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    crate::write_if_changed(&Path::new(&out).join("jni_entries.rs"), entries.as_bytes());
    crate::write_if_changed(Path::new(CLASS), class.as_bytes());
}

fn entry_point(function: &ItemFn) -> String {
    let name = &function.sig.ident;
    let symbol = format_ident!("Java_dev_weft_Native_{}", camel_case(name));
    let (names, types): (Vec<_>, Vec<_>) = parameters(function).unzip();
    let result = result_type(function).map(|result| quote!(-> #result));
    // Only a function that asks for an `Env` pays for making one.
    let call = if function.sig.inputs.len() > names.len() {
        quote!(with_env(env, |env| natives::#name(env, #(#names),*)))
    } else {
        quote!(natives::#name(#(#names),*))
    };
    let entry = quote! {
        #[unsafe(no_mangle)]
        unsafe extern "system" fn #symbol<'local>(
            env: *mut JNIEnv, _class: JClass<'local>, #(#names: #types),*
        ) #result {
            unsafe { or_throw(env, #call) }
        }
    };
    format!("{entry}\n")
}

fn java_method(function: &ItemFn) -> String {
    let result = result_type(function).map_or("void", java_type);
    let name = camel_case(&function.sig.ident);
    let list: Vec<_> =
        parameters(function).map(|(name, of)| format!("{} {}", java_type(of), camel_case(name))).collect();
    format!("{}    static native {result} {name}({});\n", javadoc(&function.attrs), list.join(", "))
}

fn java_constant(constant: &ItemConst) -> String {
    let value = constant.expr.to_token_stream().to_string().replace("- ", "-");
    let (of, name) = (java_type(&constant.ty), &constant.ident);
    format!("{}    static final {of} {name} = {value};\n", javadoc(&constant.attrs))
}

/// The parameters that come from Java, which are all but the reference to the `Env`.
fn parameters(function: &ItemFn) -> impl Iterator<Item = (&syn::Pat, &Type)> {
    function.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) if !matches!(*typed.ty, Type::Reference(_)) => Some((&*typed.pat, &*typed.ty)),
        _ => None,
    })
}

/// The `T` of `Result<T>`, or `None` for a bare `Result`.
fn result_type(function: &ItemFn) -> Option<&Type> {
    let ReturnType::Type(_, result) = &function.sig.output else {
        panic!("{} must return a Result", function.sig.ident);
    };
    let syn::PathArguments::AngleBracketed(generics) = &last_segment(result).arguments else { return None };
    generics.args.iter().find_map(|argument| match argument {
        syn::GenericArgument::Type(inner) => Some(inner),
        _ => None,
    })
}

fn last_segment(of: &Type) -> &syn::PathSegment {
    let Type::Path(path) = of else { panic!("{} has no Java type", of.to_token_stream()) };
    path.path.segments.last().expect("a path is not empty")
}

fn java_type(of: &Type) -> &'static str {
    match last_segment(of).ident.to_string().as_str() {
        "bool" => "boolean",
        "i32" => "int",
        "i64" => "long",
        "JByteBuffer" => "java.nio.ByteBuffer",
        "JClass" => "Class<?>",
        "JLongArray" => "long[]",
        "JObject" => "Object",
        "JString" => "String",
        other => panic!("{other} has no Java type"),
    }
}

/// A blank line, and the first line of the Rust comment.
fn javadoc(attributes: &[Attribute]) -> String {
    let summary =
        attributes.iter().find_map(|attribute| match &attribute.meta.require_name_value().ok()?.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        });
    format!("\n    /**{} */\n", summary.expect("each native has a comment"))
}

fn camel_case(name: &impl ToTokens) -> String {
    let name = name.to_token_stream().to_string();
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |camel, word| camel + &word[..1].to_uppercase() + &word[1..])
}

/// The same on every toolchain, unlike the standard library's hashers.
fn fingerprint(text: &str) -> i32 {
    text.bytes().fold(0, |hash: i32, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
}
