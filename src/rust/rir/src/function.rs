//! A function's instructions, and the tables that they refer to.

use std::fmt;

use crate::{Bracket, Id, Ip, Object, Op, Operand, Slot};

/// The body starts at the first instruction. Each thunk runs in the same frame, with temporaries of
/// its own, so a promise needs no environment.
#[derive(Default)]
pub struct Function {
    pub ops: Vec<Op>,
    /// One for each instruction.
    pub locations: Vec<Location>,
    /// How many slots a frame has.
    pub slots: u32,
    pub constants: Vec<Object>,
    /// The parameters, then each variable that the code or its promises assign.
    pub variables: Vec<Object>,
    /// One for each parameter.
    pub defaults: Vec<Default>,
    /// The variables and functions that are looked up outside the frame.
    pub names: Vec<Object>,
    pub calls: Vec<Call>,
    pub thunks: Vec<Thunk>,
    /// If the code may call `NextMethod()`, a thunk for each parameter that reads it.
    pub rereads: Vec<Id>,
    pub switches: Vec<Switch>,
    pub checkpoints: Vec<Checkpoint>,
    /// In the order of their instructions.
    pub probes: Vec<Probe>,
}

#[derive(Clone, Copy, Default)]
pub struct Location {
    /// The call that the instruction carries out.
    pub call: Option<Object>,
    /// What R's VM would name in an error here. `None` where R would not be running bytecode.
    pub expression: Option<Object>,
    pub reference: Option<Object>,
}

#[derive(Clone, Copy, Debug)]
pub enum Default {
    None,
    Constant(Object),
    Thunk(Id),
}

/// The code of a promise.
#[derive(Clone, Copy, Debug)]
pub struct Thunk {
    /// Bytecode or an expression.
    pub code: Object,
    pub entry: Ip,
    /// Set if the thunk only reads this variable.
    pub variable: Option<Slot>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    /// Each with its name.
    pub arguments: Vec<(Option<Object>, Argument)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Callee {
    /// A function that is known only when the code runs. This many arguments are forced first.
    Any {
        forced: u32,
    },
    /// The same inside an assignment, where it gets the part that is to change or sets it.
    Getter,
    Setter,
    /// A primitive, by its name. It may be a special one that evaluates all its arguments.
    Primitive(Object),
    Internal(Object),
    /// The default methods for subscripts.
    Subset(Bracket),
    Subassign(Bracket),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    Value(Operand),
    Thunk(Id),
    /// A promise of this expression that has been forced.
    Forced(Operand, Object),
    Dots,
}

#[derive(Clone, Debug)]
pub struct Switch {
    /// A character vector, or NULL.
    pub names: Object,
    /// The last of each is the default.
    pub by_name: Vec<Ip>,
    pub by_number: Vec<Ip>,
}

/// A place where a compiler that works on bytecode may take over.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// The function's body or one of its promises, and the index of an instruction in it.
    pub bytecode: Object,
    pub position: usize,
    pub place: Place,
    /// Where the code goes on with a result, and the slot that it expects it in.
    pub with_result: (Ip, Slot),
}

#[derive(Clone, Debug)]
pub enum Place {
    Loop {
        /// Where a `for` loop has its state.
        state: Option<Slot>,
        /// The header, and each position that the loop can leave for, with its instruction.
        exits: Vec<(usize, Ip)>,
    },
    Call,
}

/// Where to find the value that an instruction of the bytecode has given.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// The operand has the value when this instruction is about to run.
    pub at: Ip,
    pub value: Operand,
    pub bytecode: Object,
    pub position: u32,
}

impl Function {
    pub fn probes_at(&self, ip: Ip) -> impl Iterator<Item = &Probe> {
        let first = self.probes.partition_point(|probe| probe.at < ip);
        self.probes[first..]
            .iter()
            .take_while(move |probe| probe.at == ip)
    }

    /// The slot of the variable with this name.
    pub fn variable(&self, name: Object) -> Option<Slot> {
        let index = self.variables.iter().position(|&other| other == name);
        index.map(Slot::of_variable)
    }

    /// Whether the result may be an argument that is forced only then, and so decides if it is visible.
    /// This takes base R's functions to be its own, as machine code does.
    pub fn may_return_argument(&self) -> bool {
        let body = self
            .thunks
            .iter()
            .map(|thunk| thunk.entry as usize)
            .min()
            .unwrap_or(self.ops.len());
        let is_straight = |op: &&Op| match op {
            Op::GuardBase { .. } => true,
            op => op.target().is_none() && !matches!(op, Op::Switch { .. }),
        };
        let opening = self.ops[..body].iter().take_while(is_straight).count();
        let is_read_first = |slot: &Slot, before: usize| {
            let loads = |op: &Op| matches!(op, Op::Load { variable, .. } if variable == slot);
            self.ops[..opening.min(before)].iter().any(loads)
        };
        self.ops[..body].windows(2).enumerate().any(|(ip, pair)| {
            matches!(pair, [Op::Visible(true), Op::Load { variable, .. }]
                if variable.variable_index() < self.defaults.len() && !is_read_first(variable, ip))
        })
    }

    pub fn first_temporary(&self) -> Slot {
        Slot::of_variable(self.variables.len())
    }
}

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (ip, op) in self.ops.iter().enumerate() {
            let starts_here = |thunk: &Thunk| thunk.entry as usize == ip;
            if let Some(index) = self.thunks.iter().position(starts_here) {
                writeln!(out, "thunk {index}:")?;
            }
            write!(out, "{ip:<2} {op:?}")?;
            if let Op::Call { call, .. } | Op::CallMethod { call, .. } | Op::Apply { call, .. } = op
            {
                let arguments = self.calls[*call as usize].arguments.iter();
                let arguments: Vec<_> = arguments.map(|(_, argument)| argument).collect();
                write!(out, " {arguments:?}")?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
