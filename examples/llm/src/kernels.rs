//! All the model's arithmetic. Weights are of a 16-bit type `W`, and everything else is `f32`.
//!
//! Activations are matrices with a row for each token. The first row is that of the token at `position[0]`, which is in
//! a buffer so that a graph can be replayed as it moves on.

use warpfold::prelude::*;
use warpfold::tile::*;

use crate::checkpoint::Weight;

/// The threads of most blocks.
pub const THREADS: u32 = 128;
/// The tokens and outputs of one block of [`linear_tiles`].
pub const TOKENS: u32 = 64;
pub const OUTPUTS: u32 = 128;

/// Looks up each token's row of `table`. It has a block for each token.
#[kernel(block_size = THREADS)]
pub fn embed<W: Weight>(x: ViewMut<f32, 2>, table: View<W, 2>, tokens: Slice<u32>, position: Slice<u32>) {
    let row = block_idx().x;
    for i in (thread_idx().x..x.shape()[1]).step_by(THREADS) {
        x[[row, i]] = table[[tokens[position[0] + row], i]] as f32;
    }
}

/// Divides each row by its root mean square, and scales each column. It has a block for each token.
#[kernel(block_size = THREADS)]
pub fn normalise<W: Weight>(out: ViewMut<f32, 2>, x: View<f32, 2>, scales: Slice<W>, epsilon: Val<f32>) {
    let (row, width) = (block_idx().x, x.shape()[1]);
    let mut squares = 0.0;
    for i in (thread_idx().x..width).step_by(THREADS) {
        squares += x[[row, i]] * x[[row, i]];
    }
    let factor = (block_reduce(squares, |a, b| a + b) / width as f32 + epsilon).rsqrt();
    for i in (thread_idx().x..width).step_by(THREADS) {
        out[[row, i]] = x[[row, i]] * factor * scales[i] as f32;
    }
}

/// `out = x * transpose(weights)` for one token, or `out += ..` if it `adds`. It has a warp for each output.
///
/// Decoding spends its time here, waiting for the weights to come from memory.
#[kernel(block_size = THREADS, contract = true)]
pub fn linear_row<W: Weight>(out: SliceMut<f32>, x: Slice<f32>, weights: View<W, 2>, adds: Val<bool>) {
    let output = global_index_u32() / 32;
    if output < weights.shape()[0] {
        let mut sum = 0.0;
        for i in (lane_id()..weights.shape()[1]).step_by(32) {
            sum += x[i] * weights[[output, i]] as f32;
        }
        let sum = warp_reduce(sum, |a, b| a + b);
        if lane_id() == 0 {
            out[output] = if adds { out[output] + sum } else { sum };
        }
    }
}

/// Tensor cores take 16-bit factors. So this rounds `x` to `W`, and keeps what that has lost as a second `W`.
#[kernel(block_size = THREADS)]
pub fn split<W: Weight>(rounded: SliceMut<W>, rest: SliceMut<W>, x: Slice<f32>) {
    let i = global_index();
    if i < x.len() {
        rounded[i] = x[i] as W;
        rest[i] = (x[i] - rounded[i] as f32) as W;
    }
}

/// [`linear_row`] for many tokens, on tensor cores, from the two parts that [`split`] gives. It has a block for each
/// tile of `out`.
#[kernel]
pub fn linear_tiles<W: Weight>(
    out: ViewMut<f32, 2>,
    x: [View<W, 2>; 2],
    weights: View<W, 2>,
    adds: Val<bool>,
) {
    let (warps, row, column) = (Warps::<2, 2>, TOKENS * block_idx().x, OUTPUTS * block_idx().y);
    let mut sum = warps.zeros::<f32, TOKENS, OUTPUTS>();
    if adds {
        sum = warps.load(*out, [row, column]);
    }
    let [rounded, rest] = x.map(|part| part.tiles_across::<TOKENS, 32>(row));
    for (rounded, rest, weights) in
        warps.pipeline((rounded, rest, weights.tiles_across::<OUTPUTS, 32>(column)))
    {
        sum = sum.add_product(rounded, weights.transpose()).add_product(rest, weights.transpose());
    }
    sum.store(out, [row, column]);
}

/// One layer's keys as `[head, channel, position]`, and its values as `[head, position, channel]`. In those orders,
/// neighbouring threads of [`attend`] read neighbouring numbers.
#[derive(Clone, Copy, Param)]
pub struct Cache {
    pub keys: ViewMut<f32, 3>,
    pub values: ViewMut<f32, 3>,
}

/// Turns each query and key by angles that grow with its position, and stores the keys and values.
///
/// `heads` is `[token, head, channel]`, with the queries' heads first, then the keys', and then the values'. It has a
/// block for each token.
#[kernel(block_size = THREADS)]
pub fn rotate(heads: ViewMut<f32, 3>, cache: Cache, frequencies: Slice<f32>, position: Slice<u32>) {
    let (row, groups, half) = (block_idx().x, cache.keys.shape()[0], frequencies.len() as u32);
    let (queries, position) = (heads.shape()[1] - 2 * groups, position[0] + row);
    for i in (thread_idx().x..half).step_by(THREADS) {
        let (sin, cos) = (position as f32 * frequencies[i]).sin_cos();
        let turned = |head: Val<u32>| {
            let (a, b) = (heads[[row, head, i]], heads[[row, head, half + i]]);
            [(i, a * cos - b * sin), (half + i, a * sin + b * cos)]
        };
        for head in 0..queries {
            for (channel, query) in turned(head) {
                heads[[row, head, channel]] = query;
            }
        }
        for group in 0..groups {
            for (channel, key) in turned(queries + group) {
                cache.keys[[group, channel, position]] = key;
                cache.values[[group, position, channel]] = heads[[row, queries + groups + group, channel]];
            }
        }
    }
}

/// Mixes the values so far, each by how well its key matches the query. It has a block for each token and head, with a
/// thread for each of the head's `size` channels.
///
/// The block takes `size` keys at a time, and keeps a running softmax as flash attention does.
#[kernel(block_size = size, contract = true)]
pub fn attend(
    #[host] size: u32,
    out: ViewMut<f32, 3>,
    heads: View<f32, 3>,
    cache: Cache,
    position: Slice<u32>,
) {
    let (row, head, thread) = (block_idx().x, block_idx().y, thread_idx().x);
    let (group, end) = (head / (out.shape()[1] / cache.keys.shape()[0]), position[0] + row + 1);
    let shares = shared::<f32>(size as usize);
    let (mut peak, mut weight, mut total) = (f32::NEG_INFINITY, 0.0, 0.0);
    for first in (0..end).step_by(size) {
        let mut score = f32::NEG_INFINITY;
        if first + thread < end {
            score = 0.0;
            for channel in 0..size {
                score += heads[[row, head, channel]] * cache.keys[[group, channel, first + thread]];
            }
            score /= (size as f32).sqrt();
        }
        let higher = peak.max(block_reduce(score, |a, b| a.max(b)));
        let fade = (peak - higher).exp();
        (peak, weight, total) = (higher, weight * fade, total * fade);
        shares[thread] = (score - peak).exp();
        barrier();
        for key in first..end.min(first + size) {
            weight += shares[key - first];
            total += shares[key - first] * cache.values[[group, key, thread]];
        }
    }
    out[[row, head, thread]] = total / weight;
}

/// `out = silu(gate) * up`, where each row of `both` is a gate and then an up. It has a block for each token.
#[kernel(block_size = THREADS)]
pub fn gate(out: ViewMut<f32, 2>, both: View<f32, 2>) {
    let (row, width) = (block_idx().x, out.shape()[1]);
    for i in (thread_idx().x..width).step_by(THREADS) {
        let gate = both[[row, i]];
        out[[row, i]] = gate / (1.0 + (-gate).exp()) * both[[row, width + i]];
    }
}

/// Moves on by one position, and puts the token with the `best` logit there.
#[kernel(block_size = 1)]
pub fn append(tokens: SliceMut<u32>, position: SliceMut<u32>, best: Slice<Option<(usize, f32)>>) {
    let (token, logit) = *best[0].unwrap();
    assert!(logit.is_finite(), "a logit is not finite: the weights are damaged, or the model has overflowed");
    position[0] += 1;
    tokens[position[0]] = token as u32;
}
