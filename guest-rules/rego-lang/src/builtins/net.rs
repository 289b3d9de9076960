//! `net.cidr_*`. regorus has three of them, which build only with its slower, thread-safe values.

use std::net::IpAddr;

use ipnet::{IpAddrRange, IpNet, Ipv4AddrRange};

use super::{Answer, Builtin, in_calls, invalid, older, pure};
use crate::value::{Node, Value, array, boolean, set, string};

pub static BUILTINS: &[Builtin] = &[
    pure("net.cidr_contains", 2, contains),
    older("net.cidr_overlap", 2, contains),
    in_calls("net.cidr_expand", 1, expand),
    pure("net.cidr_is_valid", 1, |given| Ok(boolean(network(given[0]).is_ok()))),
    pure("net.cidr_intersects", 2, intersects),
    in_calls("net.cidr_contains_matches", 2, contains_matches),
    pure("net.cidr_merge", 1, merge),
];

/// Like Go, it refuses a leading zero in an address.
fn network(given: Value) -> Answer<IpNet> {
    let (address, prefix) = given.text()?.split_once('/').ok_or_else(|| invalid("a network needs a prefix length"))?;
    IpNet::new(address.parse().map_err(invalid)?, prefix.parse().map_err(invalid)?).map_err(invalid)
}

fn address_or_network(given: Value) -> Answer<IpNet> {
    given.text()?.parse().map(|address: IpAddr| address.to_canonical().into()).or_else(|_| network(given))
}

fn contains(given: &[Value]) -> Answer {
    Ok(boolean(network(given[0])?.contains(&address_or_network(given[1])?)))
}

fn expand(given: &[Value]) -> Answer {
    let addresses: IpAddrRange = match network(given[0])? {
        IpNet::V4(network) => Ipv4AddrRange::new(network.network(), network.broadcast()).into(),
        IpNet::V6(network) => network.hosts().into(),
    };
    // One by one, so that too many run out of fuel or memory.
    let mut all = Vec::new();
    addresses.for_each(|address| all.push(string(address.to_string())));
    Ok(set(all))
}

fn intersects(given: &[Value]) -> Answer {
    let left = network(given[0])?;
    let right = network(given[1])?;
    Ok(boolean(left.contains(&right) || right.contains(&left)))
}

fn contains_matches(given: &[Value]) -> Answer {
    // Nothing is checked until it is compared, so beside an empty collection anything goes.
    let outers = keyed(given[0])?;
    let inners = if outers.is_empty() { Vec::new() } else { keyed(given[1])? };
    if inners.is_empty() {
        return Ok(set([]));
    }
    let mut matches = Vec::new();
    for (outer_key, outer) in outers {
        let outer = network(outer)?;
        for &(inner_key, inner) in &inners {
            if outer.contains(&address_or_network(inner)?) {
                matches.push(array([outer_key, inner_key]));
            }
        }
    }
    Ok(set(matches))
}

/// Each network of a string or collection, with what identifies it there.
fn keyed(operand: Value) -> Answer<Vec<(Value, Value)>> {
    let leading = |(key, entry): (Value, Value)| match entry {
        Node::Array([]) => Err(invalid("an empty array names no network")),
        Node::Array([first, ..]) => Ok((key, *first)),
        _ => Ok((key, entry)),
    };
    if let Node::String(_) = operand { Ok(vec![(operand, operand)]) } else { operand.entries().map(leading).collect() }
}

fn merge(given: &[Value]) -> Answer {
    let networks = given[0].items()?.iter().map(|item| match item.text()?.parse::<IpAddr>() {
        // A bare IPv4 address stands for its classful network, as in Go.
        Ok(address @ IpAddr::V4(v4)) => {
            let prefix = match v4.octets()[0] {
                ..0x80 => 8,
                0x80..0xc0 => 16,
                _ => 24,
            };
            IpNet::new(address, prefix).map_err(invalid)
        }
        _ => Ok(network(item)?.trunc()),
    });
    let networks: Vec<_> = networks.collect::<Answer<_>>()?;
    // OPA gives a lone one back as it is, with an address's own bits.
    let merged = if networks.len() == 1 { networks } else { IpNet::aggregate(&networks) };
    Ok(set(merged.iter().map(|network| string(network.to_string()))))
}
