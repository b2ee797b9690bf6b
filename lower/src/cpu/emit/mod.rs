//! Generates a [`Routine`](super::abi::Routine) for each function, which runs it for one gang.
//!
//! Code with effects only runs under a mask that has some lane in it, so it may load and divide
//! uniform values as scalars. Lanes outside the mask hold any value, but never poison.
//!
//! The [`Emitter`] walks a function and keeps that mask. Its parts know nothing of it:
//!
//! | Part | Keeps |
//! | --- | --- |
//! | [`Lanes`] | Scratch memory, for work that goes lane by lane |
//! | [`Values`] | Each value, in the form that its shape calls for |
//! | [`Regions`] | The open regions, and the lanes that wait in them |
//! | [`Frame`], [`Dispatch`] | The routine's parameters, and the ways into it |
//! | [`Manifest`] | What the scheduler must know of the whole module |

mod addressing;
mod arithmetic;
mod calls;
mod dispatch;
mod flow;
pub(super) mod fragments;
mod frame;
mod lanes;
mod memory;
mod packing;
mod parking;
mod position;
mod program;
mod regions;
mod reporting;
mod spans;
mod superblocks;
mod tensor;
mod values;
mod warp;

use cranelift_entity::SecondaryMap;
use inkwell::IntPredicate::EQ;
use warpfold_ir::{AtomicOp, Function, Inst, Op, Space, Type, Value, ops_with};

use self::dispatch::Dispatch;
use self::frame::Frame;
use self::lanes::Lanes;
use self::position::Position;
use self::program::{Manifest, Program};
use self::regions::Regions;
use self::values::Values;
use super::SharedLayout;
use super::host::Host;
use super::plan::{Plan, Plans, Stop};
use crate::llvm::{Builder, Val};
use crate::scalar::{BlockSplitter, Refusal, Unit};
use crate::{LowerError, SiteTable};

/// The lanes that fill a register.
const STRIP: u32 = 8;

/// Defines the routines of the entries and of all that they call.
pub(super) fn define<'a, 'c>(
    unit: Unit<'a, 'c>,
    host: Host,
    plans: &'a Plans,
    layout: &'a SharedLayout,
) -> Result<(Unit<'a, 'c>, Manifest), LowerError> {
    let entries = unit.module.entries.iter().map(|entry| (entry.function, true));
    let all: Vec<_> =
        unit.module.device_functions().into_iter().map(|id| (id, false)).chain(entries).collect();
    let sites = SiteTable::new(unit.module);
    let (points, matrix_ops) = Default::default();
    let mut manifest = Manifest { points, matrix_ops, transfer_bytes: 0, fragment_bytes: 0, sites };
    let mut program = Program { unit, host, plans, layout, routines: SecondaryMap::new() };
    for &(id, is_entry) in &all {
        program.declare(id, is_entry);
    }
    for (id, is_entry) in all {
        let frame = Frame::begin(&program, id);
        let splitter = program.unit.block_splitter(id);
        let lanes = [plans.width, STRIP].map(|width| Lanes::new(program.unit.b, width));
        Emitter::new(&program, &mut manifest, &lanes, frame, is_entry).run(splitter)?;
    }
    let define = |(number, &op)| fragments::define(program.unit.arithmetic(), host, number, op);
    manifest.fragment_bytes = manifest.matrix_ops.iter().enumerate().map(define).max().unwrap_or(0);
    Ok((program.unit, manifest))
}

/// One function on its way to a routine.
struct Emitter<'e, 'c> {
    program: &'e Program<'e, 'c>,
    b: &'e Builder<'c>,
    function: &'e Function,
    plan: &'e Plan,
    lanes: &'e Lanes<'e, 'c>,
    /// Stands in for `lanes` while a superblock takes the gang a strip at a time.
    strip: &'e Lanes<'e, 'c>,
    frame: Frame<'e, 'c>,
    dispatch: Dispatch<'e, 'c>,
    values: Values<'e, 'c>,
    regions: Regions<'e, 'c>,
    manifest: &'e mut Manifest,
    /// The lanes that are running.
    mask: Val<'c>,
}

impl<'e, 'c> Emitter<'e, 'c> {
    /// Generates what comes before the function's first instruction.
    fn new(
        program: &'e Program<'e, 'c>,
        manifest: &'e mut Manifest,
        [lanes, strip]: &'e [Lanes<'e, 'c>; 2],
        mut frame: Frame<'e, 'c>,
        is_entry: bool,
    ) -> Self {
        let b = program.unit.b;
        let function = &program.unit.module.functions[frame.id];
        let plan = program.plans.of(frame.id);
        let mut position = Position::of_block(b, frame.state, &plan.bounds);
        let launched = if is_entry { function.params() } else { &[] };
        let arguments = frame.arguments(program, launched.iter().map(|&param| function.ty(param)));
        let dispatch = Dispatch::begin(program, &mut frame, &mut position, is_entry);
        let mut values = Values::new(program, lanes, &frame, position);
        launched.iter().zip(arguments).for_each(|(&param, argument)| values.set(param, argument));
        let regions = Regions::new(lanes, function, plan);
        let mask = dispatch.called;
        let mut this = Self {
            program,
            b,
            function,
            plan,
            lanes,
            strip,
            frame,
            dispatch,
            values,
            regions,
            manifest,
            mask,
        };
        if !is_entry {
            this.receive(function.params(), |param| plan.shape(param));
        }
        this
    }

    fn run(mut self, mut splitter: BlockSplitter) -> Result<(), LowerError> {
        let (function, plan) = (self.function, self.plan);
        let mut done = None;
        for inst in function.insts() {
            splitter.step(self.b, function.op(inst));
            if plan.whole.contains(inst) {
                self.mask = self.lanes.all();
            }
            if plan.cuts.binary_search(&inst).is_ok() {
                self.cut();
            }
            if Some(inst) <= done {
                continue;
            }
            if let Some(superblock) = plan.superblocks.get(&inst) {
                self.superblock(superblock)?;
                done = superblock.body.last().copied();
            } else {
                self.lower(inst)?;
            }
        }
        if self.b.current().get_terminator().is_none() {
            let varying = self.program.plans.varying();
            self.send(&function.results, |_| varying);
            self.dispatch.leave(&self.frame, self.mask);
        }
        self.dispatch.finish(&self.frame);
        Ok(())
    }

    /// Starts a block that LLVM cannot join to the last. It gets a new mask too, as LLVM searches a value's uses at each use.
    fn cut(&mut self) {
        let b = self.b;
        let (never, next) = (b.expect(b.icmp(EQ, self.frame.opaque_zero(), 0)), b.current());
        b.enter(never);
        b.intrinsic("llvm.trap", &[], &[]);
        b.unreachable();
        b.enter(next);
        if self.mask != self.lanes.all() {
            let lanes = b.xor(b.pack(self.mask), b.resize(self.frame.opaque_zero(), 32, false));
            self.mask = b.unpack(lanes, self.lanes.width);
        }
    }

    fn lower(&mut self, inst: Inst) -> Result<(), LowerError> {
        self.try_lower(inst).map_err(|refusal| refusal.at(self.program.unit.module, self.function.site(inst)))
    }

    fn try_lower(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (op, args) = (self.function.op(inst), self.function.args(inst));
        Refusal::check_write(op, args.first().map_or(Space::Any, |&first| self.space(first)))?;
        match op {
            Op::Asm(_) => {
                let help = "give it a fallback, or run this kernel on a GPU";
                return Err(Refusal { problem: "the CPU cannot run inline PTX".into(), help });
            }
            Op::Approximate(_) | Op::Libdevice(_) => {
                let texts = &self.program.unit.module.globals.texts;
                let name = if let Op::Libdevice(name) = op { &*texts[name] } else { "approximate" };
                let help = "give it a fallback with `libdevice_or`, or run this kernel on a GPU";
                return Err(Refusal { problem: format!("the CPU cannot run `{name}`"), help });
            }
            Op::Pair(_) | Op::Atomic(AtomicOp::AddLanes, ..) => {
                let problem = "the CPU cannot run a GPU's operation on several lanes".into();
                return Err(Refusal { problem, help: "specialise the module for the CPU" });
            }
            Op::Load(..) if self.plan.later_fields.contains(inst) => {}
            Op::Load(ty, access) if let Some(span) = self.plan.spans.get(&inst) => {
                self.load_span(span, self.place(args[0], ty, access))
            }
            Op::Load(ty, access) => self.load(inst, ty, access),
            Op::Store(_) => self.store(inst),
            Op::Local { bytes, .. } => self.local(inst, bytes),
            Op::Atomic(..) => self.atomic(inst),
            Op::Fence(ordering, scope) => self.b.fence(self.program.unit.dialect.atomicity(ordering, scope)),
            Op::Barrier(op) => self.barrier(inst, op),
            Op::Warp { op, masked } => self.warp(inst, op, masked),
            Op::Matrix(op) => self.matrix(inst, op),
            Op::Copy(op) => self.copy_async(inst, op),
            Op::Check(check) => self.check(inst, check),
            Op::Print(format) => self.print(inst, format),
            Op::Call(callee, _) => self.call(inst, callee),
            Op::Block(_) => self.open(inst),
            Op::If(region) => self.branch(inst, region),
            Op::Else(region) => self.second_arm(inst, region),
            Op::Loop(region, _) => self.begin_loop(inst, region),
            Op::End(region) => self.end(inst, region),
            Op::Exit(region) => self.jump(inst, Stop::End(region)),
            Op::Continue(region) => self.jump(inst, Stop::Turn(region)),
            Op::Unreachable => self.b.unreachable(),
            Op::Counter(_) => unreachable!("it has been expanded"),
            ops_with!(None) => self.values.compute(inst),
        }
        Ok(())
    }

    fn space(&self, value: Value) -> Space {
        if let Type::Ptr(space) = self.function.ty(value) { space } else { Space::Any }
    }

    /// Whether every lane is running, unless that is known to be so.
    fn is_whole(&self) -> Option<Val<'c>> {
        let is_partial = self.values.version.is_partial;
        let test = || if is_partial { self.b.int(1, 0) } else { self.lanes.is_full(self.mask) };
        (self.mask != self.lanes.all()).then(test)
    }
}
