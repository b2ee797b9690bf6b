//! How a type lies in device memory. The host's copies and the device's loads both follow this, so
//! neither depends on how rustc lays the type out.

use std::any::type_name;

use smallvec::SmallVec;
use warpfold_ir::{Access, BASE_ALIGN, Type};

use super::{DeviceType, short_type_name};

/// C's layout, little-endian: fields in order, each on its own alignment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    size: u32,
    align: u32,
    fields: SmallVec<[(Type, u32); 4]>,
    /// Some bits of its fields are no value of it.
    has_invalid_bits: bool,
}

impl Layout {
    pub(crate) fn scalar(ty: Type) -> Self {
        let has_invalid_bits = matches!(ty, Type::Bool | Type::Symbol);
        Self {
            size: ty.bytes(),
            align: ty.bytes(),
            fields: SmallVec::from_slice(&[(ty, 0)]),
            has_invalid_bits,
        }
    }

    /// A struct, tuple or array of these.
    pub fn sequence(members: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self { size: 0, align: 1, fields: SmallVec::new(), has_invalid_bits: false };
        for member in members {
            let start = whole.size.next_multiple_of(member.align);
            whole.fields.extend(member.fields.iter().map(|&(ty, offset)| (ty, start + offset)));
            (whole.size, whole.align) = (start + member.size, whole.align.max(member.align));
            whole.has_invalid_bits |= member.has_invalid_bits;
        }
        whole.size = whole.size.next_multiple_of(whole.align);
        whole
    }

    /// A struct with `repr(align(bytes))`.
    pub fn aligned(self, bytes: u32) -> Self {
        Self { size: self.size.next_multiple_of(bytes), align: self.align.max(bytes), ..self }
    }

    /// A type that only some bits of its fields are a value of, as an enum is.
    pub fn with_invalid_bits(self) -> Self {
        Self { has_invalid_bits: true, ..self }
    }

    /// Whether some bits of its fields are no value of it.
    pub fn has_invalid_bits(&self) -> bool {
        self.has_invalid_bits
    }

    /// Why the bits of a `T` cannot be seen as a `U`, and what to do instead, if they cannot.
    pub(crate) fn refusal<T: DeviceType, U: DeviceType>() -> Option<(String, &'static str)> {
        let (side, (flaw, help)) =
            [T::layout(), U::layout()].iter().enumerate().find_map(|(side, it)| Some((side, it.flaw()?)))?;
        let names = [type_name::<T>(), type_name::<U>()].map(short_type_name);
        Some((format!("`{}` cannot be seen as `{}`: `{}` {flaw}", names[0], names[1], names[side]), help))
    }

    /// The same for elements in memory, which must also be countable.
    pub fn refusal_of_elements<T: DeviceType, U: DeviceType>() -> Option<(String, &'static str)> {
        let empty =
            || format!("memory cannot be seen as `{}`, which has no size", short_type_name(type_name::<U>()));
        Self::refusal::<T, U>()
            .or_else(|| (U::layout().size == 0).then(|| (empty(), "use a type of at least one byte")))
    }

    pub(crate) fn flaw(&self) -> Option<(&'static str, &'static str)> {
        if self.has_invalid_bits {
            return Some((
                "has bits that are no value",
                "use an integer in place of a `bool`, a `Symbol` or an enum",
            ));
        }
        self.gaps()
            .next()
            .map(|_| ("has padding", "give the padding a field of its own, such as a `[u8; N]`"))
    }

    /// Each run of padding.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let ends = std::iter::once(0).chain(self.spans().map(|span| span.end));
        let starts = self.spans().map(|span| span.start).chain([self.size as usize]);
        ends.zip(starts).map(|(end, start)| end..start).filter(|gap| !gap.is_empty())
    }

    /// Raises the alignment as far as the size allows, up to that of every allocation.
    pub(crate) fn aligned_to_size(self) -> Self {
        let bytes = if self.size == 0 { 1 } else { 1 << (self.size | BASE_ALIGN).trailing_zeros() };
        self.aligned(bytes)
    }

    /// What an element's address is a multiple of. A greater alignment only places fields and elements.
    pub fn align(&self) -> u32 {
        self.align.min(BASE_ALIGN)
    }

    /// The distance from one element to the next.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Each scalar, with its offset.
    pub fn fields(&self) -> &[(Type, u32)] {
        &self.fields
    }

    /// Each scalar, with how to reach it from the start of an element.
    pub(crate) fn accesses(&self) -> impl Iterator<Item = (Type, Access)> {
        let align = |offset: u32| 1 << (offset | self.align()).trailing_zeros();
        self.fields.iter().map(move |&(ty, offset)| (ty, Access { offset, align: align(offset) }))
    }

    /// Writes a value of this layout at the start of `bytes`, leaving its padding alone.
    pub fn write<T: DeviceType>(&self, value: T, bytes: &mut [u8]) {
        let mut spans = self.spans();
        value.to_words(&mut |word| {
            let span = spans.next().unwrap_or_default();
            bytes[span.clone()].copy_from_slice(&word.to_le_bytes()[..span.len()]);
        });
    }

    /// Writes values one after another, which must fill `bytes`. Padding is left alone or zeroed.
    pub fn write_all<T: DeviceType>(items: &[T], bytes: &mut [u8]) {
        /// So many bytes stay in the first-level cache until their padding has been zeroed.
        const BATCH: usize = 8 << 10;
        let layout = T::layout();
        assert_eq!(bytes.len(), items.len() * layout.size as usize);
        if bytes.is_empty() || !T::has_host_layout() {
            let places = bytes.chunks_exact_mut(layout.size.max(1) as usize);
            return items.iter().zip(places).for_each(|(&item, bytes)| layout.write(item, bytes));
        }
        let (padding, count) = (Vec::from_iter(layout.gaps().flatten()), BATCH.div_ceil(size_of::<T>()));
        for (items, bytes) in items.chunks(count).zip(bytes.chunks_mut(count * size_of::<T>())) {
            let to = bytes.as_mut_ptr();
            // SAFETY: the two have one size. Each byte that the copy may leave uninitialised is written at once.
            unsafe {
                to.copy_from_nonoverlapping(items.as_ptr().cast(), size_of_val(items));
                for &offset in &padding {
                    (0..items.len()).for_each(|item| to.add(item * size_of::<T>() + offset).write(0));
                }
            }
        }
    }

    /// Whether the host lays out a struct as the device does. `fields` has, in order, each field's offset on the host,
    /// and its layout if the same is true of it.
    pub fn agrees<T: DeviceType>(fields: &[(usize, Option<Self>)]) -> bool {
        let step = |end: u32, (offset, field): &(usize, Option<Self>)| {
            let start = end.next_multiple_of(field.as_ref()?.align);
            field.as_ref().filter(|_| *offset == start as usize).map(|field| start + field.size)
        };
        fields.iter().try_fold(0, step).is_some() && size_of::<T>() == T::layout().size as usize
    }

    /// Reads a value of this layout from the start of `bytes`.
    pub fn read<T: DeviceType>(&self, bytes: &[u8]) -> T {
        let mut spans = self.spans();
        T::from_words(&mut || {
            let (span, mut word) = (spans.next().unwrap_or_default(), [0; 8]);
            word[..span.len()].copy_from_slice(&bytes[span]);
            u64::from_le_bytes(word)
        })
    }

    fn spans(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.fields.iter().map(|&(ty, offset)| offset as usize..(offset + ty.bytes()) as usize)
    }
}
