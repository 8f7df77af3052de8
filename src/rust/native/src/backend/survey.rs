//! What the translator needs to know of a function and of its loops before it starts on them.

use rustc_hash::FxHashMap;

use crate::analysis::{Cfg, Loop, Loops};
use crate::ir::{Exit, Function, FunctionId, Op, Value};

/// With more hot operations than this between polls, a full tank could last too long.
const LONGEST_BRIEF_PASS: usize = 500;

pub struct Surveys {
    /// For each loop, with those inside it, and for the whole function.
    scopes: FxHashMap<Option<Loop>, Scope>,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    size: usize,
    calls_functions: bool,
    /// Whether it holds a loop, or calls anything that could take long.
    may_dawdle: bool,
}

impl Surveys {
    pub fn new(id: FunctionId, f: &Function, cfg: &Cfg, loops: &Loops) -> Self {
        let mut scopes = FxHashMap::<_, Scope>::default();
        for &block in cfg.order.iter().filter(|&&block| !f.blocks[block].cold) {
            let data = &f.blocks[block];
            let is_helper = |&value: &Value| matches!(f.nodes[value].op, Op::Call(_));
            let may_dawdle = data.body.iter().any(is_helper)
                || matches!(data.exit, Exit::Call(callee, _) if callee != id);
            let around =
                std::iter::successors(loops.innermost(block), |&inner| loops[inner].parent);
            for key in around.map(Some).chain([None]) {
                let scope = scopes.entry(key).or_default();
                scope.size += data.body.len() + 1;
                scope.calls_functions |= matches!(data.exit, Exit::Call(..));
                scope.may_dawdle |= may_dawdle || key != loops.innermost(block);
            }
        }
        // A function that calls itself may get to any of its helpers and loops that way.
        let may_dawdle = scopes[&None].may_dawdle;
        for scope in scopes.values_mut() {
            scope.may_dawdle |= may_dawdle && scope.calls_functions;
        }
        Self { scopes }
    }

    /// Whether each pass of this loop, or else each call of the function, is sure to be short. The fuel
    /// then runs out soon, and its polls need not look for an interrupt.
    pub fn is_brief(&self, around: Option<Loop>) -> bool {
        let scope = self.scopes.get(&around);
        scope.is_some_and(|scope| !scope.may_dawdle && scope.size <= LONGEST_BRIEF_PASS)
    }

    pub fn calls_functions(&self, inner: Loop) -> bool {
        let scope = self.scopes.get(&Some(inner));
        scope.is_some_and(|scope| scope.calls_functions)
    }
}
