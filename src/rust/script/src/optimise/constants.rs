//! Constant folding and propagation.
//!
//! A variable that is assigned once keeps its constant everywhere, because a declaration comes
//! before every use. Any other local keeps one until the next label. Folding leaves alone whatever
//! would raise an error.

use machine::{Declarations, FunctionId, Instruction, Root, Scalar};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Notes, show};
use crate::code::{Access, Op};
use crate::tree::{Kind, Node, Tree};

/// What the whole script does with each global.
pub struct Globals(Vec<Usage>);

#[derive(Clone, Default)]
struct Usage {
    /// The host's value for a parameter or an input counts as one.
    writes: usize,
    /// Its only value.
    constant: Option<Scalar>,
    is_used_by_functions: bool,
}

impl Globals {
    pub fn survey(declarations: &Declarations, trees: &[Tree]) -> Self {
        let globals = declarations.globals.iter();
        let mut usages: Vec<_> = globals.map(|global| Usage::new(global.is_input)).collect();
        for (function, tree) in trees.iter().enumerate() {
            each_access(tree, |access, root| {
                if let Root::Global(id) = root {
                    usages[id.index()].writes += usize::from(access.writes());
                    usages[id.index()].is_used_by_functions |= function > 0;
                }
            });
        }
        Self(usages)
    }

    pub fn is_only_for_top_level(&self, variable: Root) -> bool {
        matches!(variable, Root::Global(id) if !self.0[id.index()].is_used_by_functions)
    }
}

impl Usage {
    fn new(is_given: bool) -> Self {
        Self {
            writes: is_given.into(),
            ..Self::default()
        }
    }
}

/// Do the top level first: it settles which globals are constant.
pub(super) fn propagate(tree: &mut Tree, globals: &mut Globals, notes: &mut Notes) {
    let function = notes.function();
    let slots = 0..function.locals.len();
    let mut locals: Vec<_> = slots
        .map(|slot| Usage::new(slot < function.param_count))
        .collect();
    each_access(tree, |access, root| {
        if let Root::Local(id) = root {
            locals[id.index()].writes += usize::from(access.writes());
        }
    });
    let mut folder = Folder {
        locals,
        globals,
        recent: FxHashMap::default(),
        is_at_start: notes.function == FunctionId::TOP_LEVEL,
        choices: 0,
        notes,
    };
    for (number, statement) in (0..).zip(&mut tree.statements) {
        folder.notes.statement = number;
        folder.fold(statement);
    }
}

fn each_access(tree: &Tree, mut visit: impl FnMut(&Access, Root)) {
    for statement in &tree.statements {
        statement.each_op(&mut |op| {
            if let Op::Access(access, place) = op {
                visit(access, place.root);
            }
        });
    }
}

struct Folder<'f, 'd> {
    locals: Vec<Usage>,
    globals: &'f mut Globals,
    /// The constants that locals have been given since the last label.
    recent: FxHashMap<Root, Scalar>,
    /// This is the top level, and it has neither branched nor called anything.
    is_at_start: bool,
    /// How many `?:` this is inside an arm of.
    choices: usize,
    notes: &'f mut Notes<'d>,
}

/// How a node came to be a constant.
#[derive(Clone, Copy)]
enum Change {
    None,
    Folded,
    Propagated(Root),
}

impl Folder<'_, '_> {
    fn fold(&mut self, node: &mut Node) -> Change {
        if node.kind == Kind::Choose {
            return self.choice(node);
        }
        let changes: SmallVec<[_; 4]> = node
            .operands
            .iter_mut()
            .map(|operand| self.fold(operand))
            .collect();
        if let Some(variable) = node.as_variable() {
            let Some(value) = self.known(variable) else {
                return Change::None;
            };
            *node = Node::constant(value, node.span);
            return Change::Propagated(variable);
        }
        let constants = node
            .operands
            .iter()
            .map(|operand| operand.as_constant().cloned());
        if let Some(instruction) = node.instruction()
            && let Some(value) = constants
                .collect::<Option<SmallVec<[_; 2]>>>()
                .and_then(|it| node.fold(&it))
        {
            *node = Node::constant(value, node.span);
            // A minus sign or a conversion of a literal is not worth a note.
            let is_trivial = matches!(instruction, Instruction::Unary(..) | Instruction::Cast(_));
            return if is_trivial && matches!(changes[0], Change::None) {
                Change::None
            } else {
                Change::Folded
            };
        }
        for (operand, change) in node.operands.iter().zip(changes) {
            self.note(operand, change);
        }
        node.update_effect();
        self.learn(node);
        Change::None
    }

    fn choice(&mut self, node: &mut Node) -> Change {
        self.fold(&mut node.operands[0]);
        if let Some(holds) = node.operands[0].as_integer() {
            *node = node.operands.swap_remove(if holds != 0 { 1 } else { 2 });
            self.fold(node);
            return Change::Folded;
        }
        self.choices += 1;
        for arm in &mut node.operands[1..] {
            let change = self.fold(arm);
            self.note(arm, change);
        }
        self.choices -= 1;
        node.update_effect();
        Change::None
    }

    fn known(&mut self, variable: Root) -> Option<Scalar> {
        let constant = self.usage(variable).constant.clone();
        constant.or_else(|| self.recent.get(&variable).cloned())
    }

    /// Takes account of an operation that has just run.
    fn learn(&mut self, node: &Node) {
        match node.op() {
            Some(Op::Access(access, place)) if access.writes() => {
                self.recent.remove(&place.root);
                let is_certain = self.choices == 0 && place.path.is_empty();
                if let Some(value) = node
                    .operands
                    .last()
                    .and_then(Node::as_constant)
                    .filter(|_| is_certain)
                {
                    self.assigned(place.root, value.clone());
                }
            }
            Some(Op::Label(_)) => (self.recent, self.is_at_start) = (FxHashMap::default(), false),
            Some(op) if op.is_call() || op.targets().next().is_some() => self.is_at_start = false,
            _ => {}
        }
    }

    fn assigned(&mut self, variable: Root, value: Scalar) {
        let is_local = matches!(variable, Root::Local(_));
        if self.usage(variable).writes == 1 && (is_local || self.is_at_start) {
            self.usage(variable).constant = Some(value);
        } else if is_local || self.globals.is_only_for_top_level(variable) {
            self.recent.insert(variable, value);
        }
    }

    fn usage(&mut self, variable: Root) -> &mut Usage {
        match variable {
            Root::Local(id) => &mut self.locals[id.index()],
            Root::Global(id) => &mut self.globals.0[id.index()],
        }
    }

    fn note(&mut self, node: &Node, change: Change) {
        let note = match (change, node.as_constant()) {
            (Change::Folded, Some(value)) => format!("folded constants to {}", show(value)),
            (Change::Propagated(variable), Some(value)) => {
                format!(
                    "replaced {} with {}",
                    self.notes.name(variable),
                    show(value)
                )
            }
            _ => return,
        };
        self.notes.add(note);
    }
}
