//! What `#[kernel]` and `#[device]` expand to. Each item makes the builder calls that a user would.
//!
//! A macro sees no types, so it leaves two things to this module. Whether a value belongs to the host
//! or to the device is settled by method lookup (`probe`). And as each branch is a closure, a jump
//! travels out as an `Err`, which stops the recording of the code that it skips (`flow`).

mod call;
mod cells;
mod construct;
mod convert;
mod flow;
#[cfg(any(feature = "glam-0_34", feature = "num-complex-0_4"))]
pub(crate) mod foreign;
mod guard;
pub(crate) mod iter;
pub(crate) mod literals;
pub(crate) mod load;
mod loops;
mod matching;
mod measure;
mod numbers;
mod operators;
pub(crate) mod place;
mod probe;
pub(crate) mod store;
mod variable;
pub(crate) mod vectors;

pub use crate::functions::name_parameters;
pub use call::Call;
pub use cells::{CellUse, CheckLoops, Declaration, Peek, PeekField, Root, passing};
pub use construct::{Derived, constructor};
pub use convert::{Fit, Lift, Packed, Slot};
pub use flow::{Flow, HostCondition, Left, arms, assert, block, fail, finish, run, run_as, run_guarded};
pub use guard::{Pattern, guard};
pub use iter::RangeMethods;
pub use load::index_first;
pub use loops::{HostItems, forever};
pub use matching::{Matcher, Member, each_turn};
pub use probe::probe;
pub use store::writable;
pub use variable::Variable;
