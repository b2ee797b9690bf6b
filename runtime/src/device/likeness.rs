//! How far a type's bytes on the host are its bytes on the device.

use std::any::TypeId;
use std::cell::RefCell;

use smallvec::SmallVec;
use warpfold_dsl::DeviceType;

/// What may be done with elements in the application's memory, without converting them.
#[derive(Clone, Copy)]
pub(crate) struct Likeness {
    /// The host gives them the same size, and each scalar the same place. Their padding may be uninitialised.
    pub is_readable: bool,
    /// Also, any bits are a value.
    pub is_writable: bool,
    /// What compiled code takes an element's address to be a multiple of.
    pub align: u64,
}

impl Likeness {
    /// Each launch asks, and working out the layout of a struct is slow and may allocate. So the answer is kept.
    pub fn of<T: DeviceType>() -> Self {
        thread_local!(static KNOWN: RefCell<SmallVec<[(TypeId, Likeness); 16]>> = RefCell::default());
        let id = TypeId::of::<T>();
        let recall = KNOWN.try_with(|known| known.borrow().iter().find(|it| it.0 == id).map(|it| it.1));
        recall.ok().flatten().unwrap_or_else(|| {
            let (layout, is_readable) = (T::layout(), T::has_host_layout());
            let is_writable = is_readable && !layout.has_invalid_bits();
            let likeness = Self { is_readable, is_writable, align: layout.align().into() };
            _ = KNOWN.try_with(|known| known.borrow_mut().push((id, likeness)));
            likeness
        })
    }
}

/// The bytes of `items`, to be filled with elements in the device's layout, if any such bytes are values.
pub(crate) fn bytes_to_fill<T: DeviceType>(items: &mut [T]) -> Option<&mut [u8]> {
    if T::as_bytes_mut(&mut []).is_some() {
        return T::as_bytes_mut(items);
    }
    Likeness::of::<T>().is_writable.then(|| {
        let (start, bytes) = (items.as_mut_ptr().cast::<u8>(), size_of_val(items));
        // SAFETY: any bits are a value, and the zeros initialise the padding.
        unsafe {
            start.write_bytes(0, bytes);
            std::slice::from_raw_parts_mut(start, bytes)
        }
    })
}
