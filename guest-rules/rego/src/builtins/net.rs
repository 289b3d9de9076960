//! `net.cidr_*`. regorus has three of them, which build only with its slower, thread-safe values.

use std::collections::BTreeSet;
use std::net::IpAddr;

use anyhow::{Context, Result, bail};
use ipnet::{IpAddrRange, IpNet, Ipv4AddrRange};
use regorus::Value;

use super::{Builtin, items, text};

pub const BUILTINS: &[Builtin] = &[
    ("net.cidr_contains", 2, contains),
    ("net.cidr_expand", 1, expand),
    ("net.cidr_is_valid", 1, |arguments| {
        Ok(text(&arguments[0]).is_ok_and(|given| given.parse::<IpNet>().is_ok()).into())
    }),
    ("net.cidr_intersects", 2, intersects),
    ("net.cidr_contains_matches", 2, contains_matches),
    ("net.cidr_merge", 1, merge),
];

fn address_or_network(given: &str) -> Result<IpNet> {
    Ok(given.parse().map(|address: IpAddr| address.to_canonical().into()).or_else(|_| given.parse())?)
}

fn contains(arguments: &[Value]) -> Result<Value> {
    let outer: IpNet = text(&arguments[0])?.parse()?;
    Ok(outer.contains(&address_or_network(text(&arguments[1])?)?).into())
}

fn expand(arguments: &[Value]) -> Result<Value> {
    let addresses: IpAddrRange = match text(&arguments[0])?.parse()? {
        IpNet::V4(network) => Ipv4AddrRange::new(network.network(), network.broadcast()).into(),
        IpNet::V6(network) => network.hosts().into(),
    };
    let mut all = BTreeSet::new();
    all.extend(addresses.map(|address| Value::from(address.to_string())));
    Ok(all.into())
}

fn intersects(arguments: &[Value]) -> Result<Value> {
    let (left, right): (IpNet, IpNet) = (text(&arguments[0])?.parse()?, text(&arguments[1])?.parse()?);
    Ok((left.contains(&right) || right.contains(&left)).into())
}

fn contains_matches(arguments: &[Value]) -> Result<Value> {
    let mut matches = BTreeSet::new();
    let candidates = keyed(&arguments[1])?;
    for (outer_key, outer) in keyed(&arguments[0])? {
        let outer: IpNet = outer.parse()?;
        for (inner_key, inner) in &candidates {
            if outer.contains(&address_or_network(inner)?) {
                matches.insert(Value::from(vec![outer_key.clone(), inner_key.clone()]));
            }
        }
    }
    Ok(matches.into())
}

/// Each network of a string or collection, with what identifies it there.
fn keyed(operand: &Value) -> Result<Vec<(Value, &str)>> {
    let entries: Vec<(Value, &Value)> = match operand {
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.into(), item)).collect(),
        Value::Set(items) => items.iter().map(|item| (item.clone(), item)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), member)).collect(),
        _ => vec![(operand.clone(), operand)],
    };
    entries.into_iter().map(|(key, entry)| Ok((key, text(leading(entry)?)?))).collect()
}

fn leading(entry: &Value) -> Result<&Value> {
    match entry {
        Value::Array(tuple) => tuple.first().context("an empty array names no network"),
        _ => Ok(entry),
    }
}

fn merge(arguments: &[Value]) -> Result<Value> {
    let networks = items(&arguments[0])?.into_iter().map(|item| {
        let given = text(item)?;
        match given.parse::<IpAddr>() {
            // A bare IPv4 address stands for its classful network, as in Go.
            Ok(address @ IpAddr::V4(v4)) => {
                let prefix = match v4.octets()[0] {
                    ..0x80 => 8,
                    0x80..0xc0 => 16,
                    _ => 24,
                };
                Ok(IpNet::new(address, prefix)?)
            }
            Ok(IpAddr::V6(_)) => bail!("an IPv6 address needs a prefix length"),
            Err(_) => Ok(given.parse()?),
        }
    });
    let merged = IpNet::aggregate(&networks.collect::<Result<_>>()?);
    Ok(merged.iter().map(|network| network.to_string().into()).collect::<BTreeSet<Value>>().into())
}
