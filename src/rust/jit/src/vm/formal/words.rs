//! The symbols that objects need. They are made when the VM starts.

use std::sync::OnceLock;

use crate::r::{self, Attempt, Sexp};

macro_rules! words {
    ($($field:ident $name:literal)*) => {
        pub struct Words { $(pub $field: Sexp,)* }

        impl Words {
            fn new() -> Attempt<Self> {
                Ok(Self { $($field: r::symbol($name)?,)* })
            }
        }
    };
}

words! {
    wrap "tryWrap" as_environment "as.environment" coerce "coerce" from "from" to "to" strict "strict"
    brace "{" branch "if" any "ANY" error "error" signature "signature" target "target" group "group"
    generics ".genericTable" next_method "nextMethod" excluded "excluded" with_next "MethodWithNext"
    call "call" call_environment "callEnv" parent_frame "parent.frame" local ".local" superclass "superClass"
    object ".Object" valid_object "validObject" class "Class" definition "classDef" helper "anyStrings"
    errors "errors" extends "extends" is_virtual "virtual" as_method "asMethod" class_prefix ".__C_"
    exported "::" base "base" quote "quote" set_environment "environment<-" is_function "is.function"
}

static WORDS: OnceLock<Words> = OnceLock::new();

pub fn prepare() -> Attempt<()> {
    if WORDS.get().is_none() {
        _ = WORDS.set(Words::new()?);
    }
    Ok(())
}

#[inline(always)]
pub fn words() -> &'static Words {
    WORDS.get().expect("the VM has started")
}
