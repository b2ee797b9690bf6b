//! One rank's planes on its device, and a step of time.

use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use warpfold::prelude::*;
use warpfold::{Compiled, Error};

use crate::Result;
use crate::flags::Size;
use crate::halo::Exchange;

/// `below` and `above` are the planes of `now`, shifted by one. So one kernel serves the interior and the faces.
#[kernel]
fn advance(
    next: ViewMut<f32, 3>,
    below: View<f32, 3>,
    now: View<f32, 3>,
    above: View<f32, 3>,
    rate: Val<f32>,
) {
    let i = global_index_u32();
    if i < next.len() {
        let [z, y, x] = next.cartesian(i);
        let (row, column) = (y as i32, x as i32);
        let along_x = now.get_or((z, y, column - 1), 0.0) + now.get_or((z, y, column + 1), 0.0);
        let along_y = now.get_or((z, row - 1, x), 0.0) + now.get_or((z, row + 1, x), 0.0);
        let along_z = below[[z, y, x]] + above[[z, y, x]];
        let here = now[[z, y, x]];
        next[[z, y, x]] = here + rate * (along_x + along_y + along_z - 6.0 * here);
    }
}

type Advance = fn(ViewMut<f32, 3>, View<f32, 3>, View<f32, 3>, View<f32, 3>, Val<f32>);

pub struct Slab {
    stencil: Stencil,
    now: Buffer<f32>,
    next: Buffer<f32>,
    /// The neighbours' planes below and above. They are buffers of their own, so that writing them need not wait
    /// for the kernel that reads `now`. At a wall they stay zero.
    halos: [Buffer<f32>; 2],
}

struct Stencil {
    advance: Compiled<Advance>,
    size: Size,
    rate: f32,
}

impl Slab {
    pub fn new(device: &Device, size: Size, cells: &[f32], rate: f32) -> Result<Self> {
        Ok(Self {
            stencil: Stencil { advance: device.compile(&advance(), &Options::new())?, size, rate },
            now: device.upload(cells)?,
            next: device.zeros(cells.len())?,
            halos: [device.zeros(size.plane())?, device.zeros(size.plane())?],
        })
    }

    /// Updates the interior while the halos travel, and then the two faces. It gives how long both went on at once.
    pub fn step(&mut self, exchange: &mut dyn Exchange) -> Result<Duration> {
        let Self { stencil, now, next, halos } = self;
        let (plane, len) = (stencil.size.plane(), now.len());
        let (bottom, top) = (0..plane, len - plane..len);

        exchange.start([now.slice(bottom.clone())?, now.slice(top.clone())?], halos)?;
        // A launch on the CPU holds its thread, and MPI moves a large message only during one of its calls.
        let (interior, travel) = thread::scope(|scope| {
            let interior = scope.spawn(|| {
                timed(|| {
                    if len > 2 * plane {
                        stencil.apply(plane..len - plane, next, now, [None, None])?;
                    }
                    now.device().sync()
                })
            });
            let travel = timed(|| exchange.finish(halos));
            (interior.join().expect("a launch doesn't panic"), travel)
        });
        let (interior, travel) = (interior?, travel?);

        let [below, above] = halos.each_ref().map(Some);
        if len == plane {
            stencil.apply(bottom, next, now, [below, above])?;
        } else {
            stencil.apply(bottom, next, now, [below, None])?;
            stencil.apply(top, next, now, [None, above])?;
        }
        std::mem::swap(now, next);
        Ok(interior.end.min(travel.end).saturating_duration_since(interior.start.max(travel.start)))
    }

    pub fn to_vec(&self) -> Result<Vec<f32>> {
        Ok(self.now.to_vec()?)
    }
}

impl Stencil {
    /// Updates whole planes. Their neighbours below and above are in `now`, unless a halo is given.
    fn apply(
        &self,
        cells: Range<usize>,
        next: &mut Buffer<f32>,
        now: &Buffer<f32>,
        [below, above]: [Option<&Buffer<f32>>; 2],
    ) -> Result<(), Error> {
        let (Range { start, end }, plane) = (cells.clone(), self.size.plane());
        let below = below.map_or_else(|| now.slice(start - plane..end - plane), |halo| halo.slice(..))?;
        let above = above.map_or_else(|| now.slice(start + plane..end + plane), |halo| halo.slice(..))?;
        let shape = [cells.len() / plane, self.size.y, self.size.x];
        let [below, now, above] =
            [below, now.slice(cells.clone())?, above].map(|view| Shaped::row_major(view, shape));
        let next = Shaped::row_major(next.slice_mut(cells)?, shape);
        self.advance.launch(Grid::covering(end - start), (next, below, now, above, self.rate))
    }
}

fn timed<E>(work: impl FnOnce() -> Result<(), E>) -> Result<Range<Instant>, E> {
    let start = Instant::now();
    work().map(|()| start..Instant::now())
}
