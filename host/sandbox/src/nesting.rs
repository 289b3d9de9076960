//! Looks a component over before wasmtime reads it, whose parser recurses once for each type that lies within another.

use wasmparser::{BinaryReader, ComponentType, ComponentTypeDeclaration, Parser, Payload};

use crate::Error;

/// Toolchains nest components, and types, two or three deep.
const DEEPEST: usize = 32;
/// The bytes that a component's type and an instance's type start with. Those two hold declarations.
const HOLDERS: [u8; 2] = [0x41, 0x42];
const DECLARES_A_TYPE: u8 = 0x01;

/// Fails if it nests too deeply. It passes over what is malformed, which wasmtime will name.
pub fn check(component: &[u8]) -> Result<(), Error> {
    let mut depth = 0_usize;
    for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
        let is_too_deep = match payload {
            Payload::Version { .. } => {
                depth += 1;
                depth > DEEPEST
            }
            Payload::End(_) => {
                depth = depth.saturating_sub(1);
                false
            }
            Payload::ComponentTypeSection(section) => {
                nests_too_deeply(component.get(section.range()).unwrap_or_default()).unwrap_or(false)
            }
            _ => false,
        };
        if is_too_deep {
            return Err(Error::component(format!("the component nests deeper than the limit of {DEEPEST} levels")));
        }
    }
    Ok(())
}

/// Steps into the types that hold others, and leaves all else to the parser.
fn nests_too_deeply(section: &[u8]) -> wasmparser::Result<bool> {
    let mut reader = BinaryReader::new(section, 0);
    // How many items are left of the section, and of each type that is open.
    let mut left = vec![reader.read_var_u32()?];
    while let Some(items) = left.pop() {
        let Some(fewer) = items.checked_sub(1) else { continue };
        let is_declaration = !left.is_empty();
        left.push(fewer);
        match (&section[reader.current_position()..], is_declaration) {
            ([DECLARES_A_TYPE, kind, ..], true) | ([kind, ..], false) if HOLDERS.contains(kind) => {
                reader.read_bytes(1 + usize::from(is_declaration))?;
                left.push(reader.read_var_u32()?);
            }
            (_, true) => _ = reader.read::<ComponentTypeDeclaration>()?,
            (_, false) => _ = reader.read::<ComponentType>()?,
        }
        if left.len() > DEEPEST {
            return Ok(true);
        }
    }
    Ok(false)
}
