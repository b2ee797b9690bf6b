//! The CPU's matrix routines widen their factors themselves, with AVX-512 where the host has it.

use warpfold::prelude::*;
use warpfold::tile::*;

#[kernel]
fn product(c: ViewMut<f32, 2>, a: View<f16, 2>, b: View<f16, 2>) {
    let (warps, row, column) = (Warps::<1>, 16 * block_idx().x, 16 * block_idx().y);
    let mut sum = warps.zeros::<f32, 16, 16>();
    for (a, b) in warps.pipeline((a.tiles_across::<16, 16>(row), b.tiles_down::<16, 16>(column))) {
        sum = sum.add_product(a, b);
    }
    sum.store(c, [row, column]);
}

#[test]
fn every_f16_keeps_its_value_as_either_factor() -> Result<(), warpfold::Error> {
    let (all, one) = (Vec::from_iter((0..=u16::MAX).map(f16::from_bits)), [f16::ONE]);
    let product = Device::cpu().compile(&product(), &Options::new())?;
    for (a, b) in [(&all[..], &one[..]), (&one[..], &all[..])] {
        let (m, n, mut c) = (a.len(), b.len(), vec![1.0; all.len()]);
        let views =
            (Shaped::row_major(&mut c, [m, n]), Shaped::row_major(a, [m, 1]), Shaped::row_major(b, [1, n]));
        product.launch(Grid::new((m.div_ceil(16), n.div_ceil(16)), 32), views)?;
        for (found, factor) in c.into_iter().zip(&all) {
            assert!(found == factor.to_f32() || found.is_nan() && factor.is_nan(), "{factor} became {found}");
        }
    }
    Ok(())
}
