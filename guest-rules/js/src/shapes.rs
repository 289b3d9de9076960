//! Gives a new object the shape of an earlier one, which is several times faster than adding its members one by one.
//!
//! QuickJS has no function for that, so this knows how its objects begin. [`is_as_expected`] holds the two together.

use javy::quickjs::qjs::{self, JSContext, JSValue};

/// The start of `JSObject`.
#[repr(C)]
struct RawObject {
    header: [u32; 4],
    shape: *mut RawShape,
    values: *mut JSValue,
}

/// The start of `JSShape`.
#[repr(C)]
struct RawShape {
    references: i32,
    header: [u32; 3],
    is_hashed: u8,
    hash: [u32; 2],
    /// How many values an object of this shape has room for.
    room: u32,
    members: u32,
}

/// The keys of a plain object, in order. Its reference is never given back, as the instance ends with the call.
#[derive(Clone, Copy)]
pub struct Shape(*mut RawShape);

/// # Safety
/// The value is a live object.
unsafe fn raw(object: JSValue) -> *mut RawObject {
    // SAFETY: an object's value holds a pointer.
    unsafe { qjs::JS_VALUE_GET_PTR(object).cast() }
}

impl Shape {
    /// The object's shape, if it has just so many members and QuickJS would copy the shape before changing it.
    ///
    /// # Safety
    /// It is a live, plain object, whose members were all defined as values that can be written, listed and deleted.
    #[inline]
    pub unsafe fn of(object: JSValue, members: usize) -> Option<Self> {
        // SAFETY: a live object has a live shape.
        let shape = unsafe { &mut *(*raw(object)).shape };
        (shape.is_hashed != 0 && shape.members as usize == members).then(|| {
            shape.references += 1;
            Self(shape)
        })
    }

    /// A new object of this shape, which takes over the references to the values.
    ///
    /// # Safety
    /// The context is the shape's, and there is a value for each member. Something else holds the shape of an empty object.
    #[inline]
    pub unsafe fn object(self, context: *mut JSContext, values: &[JSValue]) -> JSValue {
        // SAFETY: the object is new and has no members, so only its shape and its room for values have to be exchanged.
        // Running out of memory is a trap, and allocating collects nothing.
        unsafe {
            let object = qjs::JS_NewObject(context);
            let raw = &mut *raw(object);
            if (*self.0).room != (*raw.shape).room {
                let bytes = (*self.0).room as usize * size_of::<JSValue>();
                raw.values = qjs::js_realloc(context, raw.values.cast(), bytes as _).cast();
            }
            // One by one, as a bulk copy is a call to the host.
            values.iter().enumerate().for_each(|(index, value)| raw.values.add(index).write_volatile(*value));
            (*raw.shape).references -= 1;
            (*self.0).references += 1;
            raw.shape = self.0;
            object
        }
    }
}

/// Whether QuickJS's objects are laid out as above. It also takes the hold on the empty shape that [`Shape::object`] needs.
///
/// # Safety
/// The context is live.
pub unsafe fn is_as_expected(context: *mut JSContext) -> bool {
    let numbers = [7, 8, 9].map(|number| qjs::JS_MKVAL(qjs::JS_TAG_INT, number));
    // SAFETY: the objects are plain and live. If the layout differs, making the engine fails here, and none ships.
    unsafe {
        let (empty, first) = (qjs::JS_NewObject(context), qjs::JS_NewObject(context));
        let keys = [c"a", c"b", c"c"].map(|key| qjs::JS_NewAtom(context, key.as_ptr()));
        keys.iter().for_each(|key| {
            _ = qjs::JS_DefinePropertyValue(context, first, *key, qjs::JS_NULL, qjs::JS_PROP_C_W_E as _)
        });
        let (Some(_), Some(shape)) = (Shape::of(empty, 0), Shape::of(first, keys.len())) else { return false };
        let second = shape.object(context, &numbers);
        (*shape.0).references == 3
            && (3..=8).contains(&(*shape.0).room)
            && keys.map(|key| qjs::JS_GetProperty(context, second, key)) == numbers
    }
}
