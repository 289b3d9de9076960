//! From JSON to QuickJS's values, several times faster than its own parser on lists of like objects.
//!
//! It takes the common way itself. A string with an escape, a long fraction and any mistake go to QuickJS's parser, so the
//! values and the errors are that parser's. Only an integer beyond 2^53 differs: it becomes a `BigInt`.

use javy::quickjs::qjs::{self, JSAtom, JSContext, JSValue};
use javy::quickjs::{Ctx, Value};

use crate::shapes::Shape;
use crate::{integers, quickjs};

const REMEMBERED_KEYS: usize = 64;
const REMEMBERED_FORMS: usize = 32;
/// A form that is kept is never freed, so a scope whose objects all differ keeps only this many keys.
const MOST_KEPT_KEYS: usize = 4_096;
const USUAL_ITEMS: usize = 32;
/// A whole number of this many digits and its power of ten are exact as doubles, so their quotient is rounded rightly.
const EXACT_DIGITS: usize = 15;

/// Decodes JSON into a value. If it gives `None`, an exception is pending.
pub fn json<'js>(ctx: &Ctx<'js>, text: &mut String) -> Option<Value<'js>> {
    let mut decoder = Decoder {
        ctx,
        context: ctx.as_raw().as_ptr(),
        keys: [(&[], 0); _],
        forms: [None; _],
        kept_keys: Vec::with_capacity(USUAL_ITEMS),
        atoms: Vec::with_capacity(USUAL_ITEMS),
        values: Vec::with_capacity(USUAL_ITEMS),
    };
    match decoder.value(text.as_bytes()).filter(|(_, rest)| spaces(rest).is_empty()) {
        // SAFETY: the decoder gives up its reference to the value.
        Some((value, _)) => unsafe { quickjs::own(ctx, value) },
        // QuickJS's parser would round the integer that could not be made.
        None if integers::may_hold_long(text) && ctx.has_exception() => None,
        None => quickjs::parse_json(ctx, text),
    }
}

/// It frees no atom, and on a mistake no value, as the instance ends with the call. Running out of memory is a trap, so
/// nothing that it asks of QuickJS can fail.
struct Decoder<'a, 'js> {
    ctx: &'a Ctx<'js>,
    context: *mut JSContext,
    /// Recent keys with their quotes, by a hash.
    keys: [(&'a [u8], JSAtom); REMEMBERED_KEYS],
    /// The forms of recent objects, by a hash of their keys.
    forms: [Option<Form>; REMEMBERED_FORMS],
    kept_keys: Vec<JSAtom>,
    /// The keys of the objects and lists that are still open. Each value is a reference of ours.
    atoms: Vec<JSAtom>,
    values: Vec<JSValue>,
}

/// A shape, and where its keys lie in `kept_keys`.
#[derive(Clone, Copy)]
struct Form {
    shape: Shape,
    keys: (usize, usize),
}

/// A value, and the text after it.
type Decoded<'a, T = JSValue> = Option<(T, &'a [u8])>;

#[inline(always)]
fn spaces(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}

/// The length, with its quotes, of the string that starts the text, and whether it has no escape or control character.
#[inline(always)]
fn measure_string(text: &[u8]) -> Option<(usize, bool)> {
    use std::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_lt, u8x16_splat, v128_load, v128_or};

    let mut at = 1;
    let mut is_plain = true;
    loop {
        while let Some(block) = text.get(at..at + 16) {
            // SAFETY: the block has 16 bytes, and the load needs no alignment.
            let block = unsafe { v128_load(block.as_ptr().cast()) };
            let ends = v128_or(u8x16_eq(block, u8x16_splat(b'"')), u8x16_eq(block, u8x16_splat(b'\\')));
            let special = u8x16_bitmask(v128_or(ends, u8x16_lt(block, u8x16_splat(b' '))));
            at += special.trailing_zeros() as usize;
            if special != 0 {
                break;
            }
        }
        match *text.get(at)? {
            b'"' => return Some((at + 1, is_plain)),
            b'\\' => (at, is_plain) = (at + 1, false),
            byte => is_plain &= byte >= b' ',
        }
        at += 1;
    }
}

impl<'a> Decoder<'a, '_> {
    #[inline(always)]
    fn value(&mut self, text: &'a [u8]) -> Decoded<'a> {
        match spaces(text) {
            text @ [b'"', ..] => {
                let (length, is_plain) = measure_string(text)?;
                let (quoted, rest) = text.split_at_checked(length)?;
                Some((self.string(quoted, is_plain)?, rest))
            }
            [b'{', rest @ ..] => self.rest_of_object(rest),
            [b'[', rest @ ..] => self.rest_of_list(rest),
            [b't', b'r', b'u', b'e', rest @ ..] => Some((qjs::JS_TRUE, rest)),
            [b'f', b'a', b'l', b's', b'e', rest @ ..] => Some((qjs::JS_FALSE, rest)),
            [b'n', b'u', b'l', b'l', rest @ ..] => Some((qjs::JS_NULL, rest)),
            text => self.number(text),
        }
    }

    #[inline(always)]
    fn string(&self, quoted: &[u8], is_plain: bool) -> Option<JSValue> {
        let ([_, inside @ .., _], true) = (quoted, is_plain) else { return self.by_quickjs(quoted) };
        // SAFETY: the context is live, and the text is UTF-8 of that length.
        Some(unsafe { qjs::JS_NewStringLen(self.context, inside.as_ptr().cast(), inside.len() as _) })
    }

    #[inline(always)]
    fn number(&self, text: &'a [u8]) -> Decoded<'a> {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let mut digits = 0u64;
        let mut read = |mut rest: &'a [u8]| {
            while let [digit @ b'0'..=b'9', more @ ..] = rest {
                digits = digits.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
                rest = more;
            }
            rest
        };
        let after_whole = read(unsigned);
        let whole = unsigned.len() - after_whole.len();
        let rest = after_whole.strip_prefix(b".").map_or(after_whole, read);
        let decimals = (after_whole.len() - rest.len()).checked_sub(1);
        let is_simple = (whole == 1 || whole > 1 && unsigned[0] != b'0')
            && decimals != Some(0)
            && whole + decimals.unwrap_or(0) <= EXACT_DIGITS
            && !matches!(rest, [b'e' | b'E', ..]);
        if !is_simple {
            let length = text.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'));
            let (number, rest) = text.split_at(length.count());
            return Some((self.long_number(number)?, rest));
        }
        let is_negative = unsigned.len() < text.len();
        if let (Ok(small), None, false) = (i32::try_from(digits), decimals, is_negative) {
            return Some((qjs::JS_MKVAL(qjs::JS_TAG_INT, small), rest));
        }
        let size = digits as f64 / 10u64.pow(decimals.unwrap_or(0) as u32) as f64;
        let value = if is_negative { -size } else { size };
        // `JS_NewFloat64` would make an integer of minus zero.
        Some((if digits == 0 { qjs::__JS_NewFloat64(value) } else { qjs::JS_NewFloat64(value) }, rest))
    }

    #[inline(never)]
    fn long_number(&self, token: &[u8]) -> Option<JSValue> {
        let Some(digits) = str::from_utf8(token).ok().and_then(integers::long) else {
            return self.by_quickjs(token);
        };
        if let Ok(integer) = digits.parse() {
            // SAFETY: the context is live.
            return Some(unsafe { qjs::JS_NewBigInt64(self.context, integer) });
        }
        // QuickJS makes a wider one only from source.
        let value = quickjs::run(self.ctx, &quickjs::compile(self.ctx, c"<input>", &format!("{digits}n"))?)?;
        // SAFETY: the value is live, and this makes a reference to it for the caller.
        Some(unsafe { qjs::JS_DupValue(self.context, value.as_raw()) })
    }

    #[inline(never)]
    fn by_quickjs(&self, token: &[u8]) -> Option<JSValue> {
        let value = quickjs::parse_json(self.ctx, &mut str::from_utf8(token).ok()?.to_owned())?;
        // SAFETY: the value is live, and this makes a reference to it for the caller.
        Some(unsafe { qjs::JS_DupValue(self.context, value.as_raw()) })
    }

    #[inline(always)]
    fn key(&mut self, text: &'a [u8]) -> Decoded<'a, JSAtom> {
        let text = Some(spaces(text)).filter(|text| text.starts_with(b"\""))?;
        let (length, is_plain) = measure_string(text)?;
        let (quoted, rest) = text.split_at_checked(length)?;
        let slot = (length * 5 + usize::from(quoted[1]) * 3 + usize::from(quoted[length - 2])) % REMEMBERED_KEYS;
        let (known, atom) = self.keys[slot];
        // Keys are short, and `memcmp` is a call.
        if known.len() == length && known.iter().zip(quoted).all(|(left, right)| left == right) {
            return Some((atom, rest));
        }
        let atom = self.new_atom(quoted, is_plain)?;
        self.keys[slot] = (quoted, atom);
        Some((atom, rest))
    }

    #[inline(never)]
    fn new_atom(&self, quoted: &[u8], is_plain: bool) -> Option<JSAtom> {
        if let ([_, inside @ .., _], true) = (quoted, is_plain && quoted.is_ascii()) {
            // SAFETY: the context is live, and the text has that length.
            return Some(unsafe { qjs::JS_NewAtomLen(self.context, inside.as_ptr().cast(), inside.len() as _) });
        }
        let text = self.string(quoted, is_plain)?;
        // SAFETY: the string is live.
        Some(unsafe { qjs::JS_ValueToAtom(self.context, text) })
    }

    /// Has `item` take each part of a list or an object, and gives the text after its end.
    #[inline(always)]
    fn each(
        &mut self,
        mut text: &'a [u8],
        end: u8,
        item: impl Fn(&mut Self, &'a [u8]) -> Decoded<'a>,
    ) -> Option<&'a [u8]> {
        if let Some(rest) = spaces(text).strip_prefix(&[end]) {
            return Some(rest);
        }
        loop {
            let (value, rest) = item(self, text)?;
            self.values.push(value);
            match spaces(rest) {
                [b',', rest @ ..] => text = rest,
                rest => return rest.strip_prefix(&[end]),
            }
        }
    }

    #[inline(never)]
    fn rest_of_list(&mut self, text: &'a [u8]) -> Decoded<'a> {
        let first = self.values.len();
        let rest = self.each(text, b']', Self::value)?;
        let items = &self.values[first..];
        // SAFETY: it takes over our references to that many values, which we then forget.
        let list = unsafe { qjs::JS_NewArrayFrom(self.context, items.len() as _, items.as_ptr()) };
        self.values.truncate(first);
        Some((list, rest))
    }

    #[inline(never)]
    fn rest_of_object(&mut self, text: &'a [u8]) -> Decoded<'a> {
        let first_atom = self.atoms.len();
        let first_value = self.values.len();
        let rest = self.each(text, b'}', |decoder, text| {
            let (atom, rest) = decoder.key(text)?;
            decoder.atoms.push(atom);
            decoder.value(spaces(rest).strip_prefix(b":")?)
        })?;
        let object = self.object(first_atom, first_value);
        self.atoms.truncate(first_atom);
        self.values.truncate(first_value);
        Some((object, rest))
    }

    /// The object of the keys and values from these on. It takes over the references to the values.
    #[inline(always)]
    fn object(&mut self, first_atom: usize, first_value: usize) -> JSValue {
        let (atoms, values) = (&self.atoms[first_atom..], &self.values[first_value..]);
        let hash = atoms.iter().fold(0u32, |hash, atom| hash.wrapping_mul(31).wrapping_add(*atom));
        let form = &mut self.forms[hash as usize % REMEMBERED_FORMS];
        if let Some(Form { shape, keys: (start, end) }) = *form
            && self.kept_keys[start..end].iter().eq(atoms)
        {
            // SAFETY: the shape has these very keys, and the engine holds the empty shape from its start.
            return unsafe { shape.object(self.context, values) };
        }
        // SAFETY: the context, the atoms and the new object are live, and each value's reference is ours to give.
        unsafe {
            let object = qjs::JS_NewObject(self.context);
            for (atom, value) in atoms.iter().zip(values) {
                qjs::JS_DefinePropertyValue(self.context, object, *atom, *value, qjs::JS_PROP_C_W_E as _);
            }
            let keys = (self.kept_keys.len(), self.kept_keys.len() + atoms.len());
            if keys.1 <= MOST_KEPT_KEYS
                && let Some(shape) = Shape::of(object, atoms.len())
            {
                self.kept_keys.extend(atoms);
                *form = Some(Form { shape, keys });
            }
            object
        }
    }
}
