//! `crypto.x509.parse_certificates`, which gives Go's `x509.Certificate` as JSON.

use std::net::IpAddr;

use data_encoding::BASE64;
use num_bigint::{BigInt, Sign};
use rsa::pkcs1::RsaPublicKey;
use x509_cert::der::asn1::ObjectIdentifier;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::{Decode, DecodeOwned, Encode, Reader, SliceReader};
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralName};
use x509_cert::ext::pkix::{self, constraints::name::GeneralSubtrees};
use x509_cert::name::Name;
use x509_cert::spki::SubjectPublicKeyInfoOwned;
use x509_cert::{Certificate, TbsCertificate};

use super::urls::Url;
use super::{Answer, Builtin, encodings, in_calls, invalid};
use crate::value::number::of_big;
use crate::value::{EMPTY_OBJECT, FALSE, NULL, Value, array, boolean, int, record, size, string, text};

pub static BUILTINS: &[Builtin] = &[in_calls("crypto.x509.parse_certificates", 1, parse)];

type Fields = Vec<(&'static str, Value)>;

/// Go numbers each of these by its place.
const KEY_ALGORITHMS: &str = "- 1.2.840.113549.1.1.1 1.2.840.10040.4.1 1.2.840.10045.2.1 1.3.101.112";
const SIGNATURE_ALGORITHMS: &str = "- - 1.2.840.113549.1.1.4 1.2.840.113549.1.1.5 1.2.840.113549.1.1.11 \
    1.2.840.113549.1.1.12 1.2.840.113549.1.1.13 1.2.840.10040.4.3 2.16.840.1.101.3.4.3.2 1.2.840.10045.4.1 \
    1.2.840.10045.4.3.2 1.2.840.10045.4.3.3 1.2.840.10045.4.3.4 1.2.840.113549.1.1.10 - - 1.3.101.112";
const KEY_PURPOSES: &str = "2.5.29.37.0 1.3.6.1.5.5.7.3.1 1.3.6.1.5.5.7.3.2 1.3.6.1.5.5.7.3.3 1.3.6.1.5.5.7.3.4 \
    1.3.6.1.5.5.7.3.5 1.3.6.1.5.5.7.3.6 1.3.6.1.5.5.7.3.7 1.3.6.1.5.5.7.3.8 1.3.6.1.5.5.7.3.9 1.3.6.1.4.1.311.10.3.3 \
    2.16.840.1.113730.4.1 1.3.6.1.4.1.311.2.1.22 1.3.6.1.4.1.311.61.1.1";
/// The last arcs, below 2.5.29, of the extensions that Go understands.
const UNDERSTOOD: [u32; 12] = [14, 15, 17, 19, 30, 31, 32, 33, 35, 36, 37, 54];

/// The bytes of each block of a PEM text, with its label. Line lengths vary in the wild.
pub fn pem_blocks(pem: &str) -> Answer<Vec<(&str, Vec<u8>)>> {
    let block = |block| {
        let (label, rest) = str::split_once(block, "-----").ok_or_else(|| invalid("the PEM is malformed"))?;
        let (body, _) = rest.split_once("-----END ").ok_or_else(|| invalid("the PEM does not end"))?;
        Ok((label, encodings::base64(&body.split_whitespace().collect::<String>())?))
    };
    pem.split("-----BEGIN ").skip(1).map(block).collect()
}

/// Reads certificates from PEM, or from PEM or DER in base64.
fn parse(given: &[Value]) -> Answer {
    let given = given[0].text()?;
    let mut der = if given.starts_with("-----BEGIN") { given.into() } else { encodings::base64(given)? };
    if der.starts_with(b"-----BEGIN") {
        let pem = String::from_utf8(std::mem::take(&mut der)).map_err(invalid)?;
        for (label, bytes) in pem_blocks(&pem)? {
            der.extend((label == "CERTIFICATE").then_some(bytes).ok_or_else(|| invalid("a block is no certificate"))?);
        }
    }
    let mut reader = SliceReader::new(&der).map_err(invalid)?;
    let mut certificates = Vec::new();
    while !reader.is_finished() {
        certificates.push(describe(&Certificate::decode(&mut reader).map_err(invalid)?)?);
    }
    Ok(array(certificates))
}

fn number_in(table: &str, id: ObjectIdentifier) -> Option<Value> {
    table.split_whitespace().position(|own| own == id.to_string()).map(size)
}

fn base64(bytes: &[u8]) -> Value {
    string(BASE64.encode(bytes))
}

fn raw(part: &impl Encode) -> Answer {
    Ok(base64(&part.to_der().map_err(invalid)?))
}

fn arcs(id: ObjectIdentifier) -> Value {
    array(id.arcs().map(|arc| int(arc.into())))
}

/// Go writes an empty list as `null`.
fn list(items: impl IntoIterator<Item = Value>) -> Value {
    Some(array(items)).filter(|list| list.entry(0).is_some()).unwrap_or(NULL)
}

fn unsigned(bytes: &[u8]) -> Value {
    of_big(&BigInt::from_bytes_be(Sign::Plus, bytes))
}

fn describe(certificate: &Certificate) -> Answer {
    let signed = &certificate.tbs_certificate;
    let key = &signed.subject_public_key_info;
    let extensions = signed.extensions.as_deref().unwrap_or_default();
    let is_understood = |id: ObjectIdentifier| {
        matches!(Vec::from_iter(id.arcs())[..], [2, 5, 29, last] if UNDERSTOOD.contains(&last))
            || id == pkix::AuthorityInfoAccessSyntax::OID
    };
    let unhandled = extensions.iter().filter(|own| own.critical && !is_understood(own.extn_id));
    let each_extension = extensions.iter().map(|own| {
        record([
            ("Id", arcs(own.extn_id)),
            ("Critical", boolean(own.critical)),
            ("Value", base64(own.extn_value.as_bytes())),
        ])
    });
    let mut fields = vec![
        ("Raw", raw(certificate)?),
        ("RawTBSCertificate", raw(signed)?),
        ("RawSubjectPublicKeyInfo", raw(key)?),
        ("RawSubject", raw(&signed.subject)?),
        ("RawIssuer", raw(&signed.issuer)?),
        ("Signature", base64(certificate.signature.raw_bytes())),
        ("SignatureAlgorithm", number_in(SIGNATURE_ALGORITHMS, signed.signature.oid).unwrap_or(int(0))),
        ("PublicKeyAlgorithm", number_in(KEY_ALGORITHMS, key.algorithm.oid).unwrap_or(int(0))),
        ("PublicKey", public_key(key)?),
        ("Version", int(signed.version as i64 + 1)),
        ("SerialNumber", unsigned(signed.serial_number.as_bytes())),
        ("Issuer", name(&signed.issuer)),
        ("Subject", name(&signed.subject)),
        ("NotBefore", string(signed.validity.not_before.to_string())),
        ("NotAfter", string(signed.validity.not_after.to_string())),
        ("Extensions", list(each_extension)),
        ("ExtraExtensions", NULL),
        ("UnhandledCriticalExtensions", list(unhandled.map(|own| arcs(own.extn_id)))),
    ];
    for part in [usage, alternative_names, authority, name_constraints, policies] {
        fields.extend(part(signed)?);
    }
    Ok(record(fields))
}

fn public_key(key: &SubjectPublicKeyInfoOwned) -> Answer {
    let bytes = key.subject_public_key.raw_bytes();
    Ok(match number_in(KEY_ALGORITHMS, key.algorithm.oid).map(|number| number.int()).transpose()? {
        Some(1) => {
            let key = RsaPublicKey::from_der(bytes).map_err(invalid)?;
            record([("N", unsigned(key.modulus.as_bytes())), ("E", unsigned(key.public_exponent.as_bytes()))])
        }
        Some(3) => {
            let (x, y) = bytes.get(1..).unwrap_or_default().split_at(bytes.len().saturating_sub(1) / 2);
            record([("Curve", EMPTY_OBJECT), ("X", unsigned(x)), ("Y", unsigned(y))])
        }
        Some(4) => base64(bytes),
        _ => NULL,
    })
}

fn name(name: &Name) -> Value {
    let attributes = name.0.iter().flat_map(|set| set.0.iter());
    let attributes =
        Vec::from_iter(attributes.map(|own| (own.oid, string(String::from_utf8_lossy(own.value.value())))));
    let of = |arc: u32| attributes.iter().filter(move |(id, _)| id.arcs().eq([2, 5, 4, arc])).map(|(_, value)| *value);
    let lists = [
        ("Country", 6),
        ("Locality", 7),
        ("Province", 8),
        ("StreetAddress", 9),
        ("Organization", 10),
        ("OrganizationalUnit", 11),
        ("PostalCode", 17),
    ];
    let singles =
        [("CommonName", 3), ("SerialNumber", 5)].map(|(field, arc)| (field, of(arc).next_back().unwrap_or(text(""))));
    let all = list(attributes.iter().map(|(id, value)| record([("Type", arcs(*id)), ("Value", *value)])));
    let lists = lists.map(|(field, arc)| (field, list(of(arc))));
    record(lists.into_iter().chain(singles).chain([("Names", all), ("ExtraNames", NULL)]))
}

fn extension<T: DecodeOwned + AssociatedOid>(signed: &TbsCertificate) -> Answer<Option<T>> {
    Ok(signed.get::<T>().map_err(invalid)?.map(|(_, extension)| extension))
}

fn usage(signed: &TbsCertificate) -> Answer<Fields> {
    let purposes = extension::<pkix::ExtendedKeyUsage>(signed)?.map(|own| own.0).unwrap_or_default();
    let constraints = extension::<pkix::BasicConstraints>(signed)?;
    let longest = constraints.as_ref().map(|own| own.path_len_constraint.map_or(-1, i64::from));
    Ok(vec![
        ("KeyUsage", int(extension::<pkix::KeyUsage>(signed)?.map_or(0, |own| own.0.bits().into()))),
        ("ExtKeyUsage", list(purposes.iter().filter_map(|id| number_in(KEY_PURPOSES, *id)))),
        (
            "UnknownExtKeyUsage",
            list(purposes.iter().filter(|id| number_in(KEY_PURPOSES, **id).is_none()).map(|id| arcs(*id))),
        ),
        ("BasicConstraintsValid", boolean(constraints.is_some())),
        ("IsCA", boolean(constraints.is_some_and(|own| own.ca))),
        ("MaxPathLen", int(longest.unwrap_or(0))),
        ("MaxPathLenZero", boolean(longest == Some(0))),
    ])
}

/// Domain names, mail addresses, IP addresses and URIs.
fn by_kind<'a>(names: impl IntoIterator<Item = &'a GeneralName>) -> [Vec<Value>; 4] {
    let address = |bytes: &[u8]| {
        let address =
            <[u8; 4]>::try_from(bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
        address.map_or(NULL, |address| string(address.to_canonical().to_string()))
    };
    let mut lists = [const { Vec::new() }; 4];
    for name in names {
        match name {
            GeneralName::DnsName(own) => lists[0].push(string(own.as_str())),
            GeneralName::Rfc822Name(own) => lists[1].push(string(own.as_str())),
            // In a constraint, a mask follows the address.
            GeneralName::IpAddress(own) => lists[2].push(match own.as_bytes() {
                range if [8, 32].contains(&range.len()) => {
                    let (start, mask) = range.split_at(range.len() / 2);
                    record([("IP", address(start)), ("Mask", base64(mask))])
                }
                one => address(one),
            }),
            GeneralName::UniformResourceIdentifier(own) => lists[3].push(string(own.as_str())),
            _ => {}
        }
    }
    lists
}

fn alternative_names(signed: &TbsCertificate) -> Answer<Fields> {
    let names = extension::<pkix::SubjectAltName>(signed)?.map(|own| own.0).unwrap_or_default();
    let lists = by_kind(&names);
    let parsed = lists[3].iter().map(|uri| {
        let url = Url::parse(uri.text()?)?;
        let texts = [
            ("Scheme", url.scheme.as_str()),
            ("Opaque", url.opaque),
            ("Host", &url.host),
            ("Path", &url.path),
            ("RawPath", url.raw_path),
            ("RawQuery", url.query),
            ("Fragment", &url.fragment),
            ("RawFragment", ""),
        ];
        let others =
            [("User", if url.has_user { EMPTY_OBJECT } else { NULL }), ("OmitHost", FALSE), ("ForceQuery", FALSE)];
        Ok(record(texts.map(|(field, own)| (field, string(own))).into_iter().chain(others)))
    });
    let uris = ("URIs", list(parsed.collect::<Answer<Vec<_>>>()?));
    Ok(["DNSNames", "EmailAddresses", "IPAddresses", "URIStrings"]
        .into_iter()
        .zip(lists.map(list))
        .chain([uris])
        .collect())
}

fn authority(signed: &TbsCertificate) -> Answer<Fields> {
    let uris = |names: Vec<&GeneralName>| list(by_kind(names)[3].clone());
    let access = extension::<pkix::AuthorityInfoAccessSyntax>(signed)?.map(|own| own.0).unwrap_or_default();
    let by_method = |last: u32| {
        let fitting = access.iter().filter(|own| own.access_method.arcs().eq([1, 3, 6, 1, 5, 5, 7, 48, last]));
        uris(fitting.map(|own| &own.access_location).collect())
    };
    let points = extension::<pkix::CrlDistributionPoints>(signed)?.map(|own| own.0).unwrap_or_default();
    let revocations = points.iter().flat_map(|point| match &point.distribution_point {
        Some(DistributionPointName::FullName(names)) => names.as_slice(),
        _ => &[],
    });
    let issuer_key = extension::<pkix::AuthorityKeyIdentifier>(signed)?.and_then(|own| own.key_identifier);
    Ok(vec![
        ("SubjectKeyId", extension::<pkix::SubjectKeyIdentifier>(signed)?.map_or(NULL, |own| base64(own.0.as_bytes()))),
        ("AuthorityKeyId", issuer_key.map_or(NULL, |own| base64(own.as_bytes()))),
        ("OCSPServer", by_method(1)),
        ("IssuingCertificateURL", by_method(2)),
        ("CRLDistributionPoints", uris(revocations.collect())),
    ])
}

fn name_constraints(signed: &TbsCertificate) -> Answer<Fields> {
    let (is_critical, constraints) = signed.get::<pkix::NameConstraints>().map_err(invalid)?.unzip();
    let (permitted, excluded) =
        constraints.map(|own| (own.permitted_subtrees, own.excluded_subtrees)).unwrap_or_default();
    let lists = |subtrees: Option<GeneralSubtrees>| by_kind(subtrees.iter().flatten().map(|own| &own.base)).map(list);
    let permitted = ["PermittedDNSDomains", "PermittedEmailAddresses", "PermittedIPRanges", "PermittedURIDomains"]
        .into_iter()
        .zip(lists(permitted));
    let excluded = ["ExcludedDNSDomains", "ExcludedEmailAddresses", "ExcludedIPRanges", "ExcludedURIDomains"]
        .into_iter()
        .zip(lists(excluded));
    Ok(permitted.chain(excluded).chain([("PermittedDNSDomainsCritical", boolean(is_critical == Some(true)))]).collect())
}

fn policies(signed: &TbsCertificate) -> Answer<Fields> {
    let dotted = |id: ObjectIdentifier| string(id.to_string());
    let policies = extension::<pkix::CertificatePolicies>(signed)?.map(|own| own.0).unwrap_or_default();
    let mappings = extension::<pkix::PolicyMappings>(signed)?.map(|own| own.0).unwrap_or_default();
    let mappings = mappings.iter().map(|own| {
        record([
            ("IssuerDomainPolicy", dotted(own.issuer_domain_policy)),
            ("SubjectDomainPolicy", dotted(own.subject_domain_policy)),
        ])
    });
    let mut fields = vec![
        ("Policies", list(policies.iter().map(|own| dotted(own.policy_identifier)))),
        ("PolicyIdentifiers", list(policies.iter().map(|own| arcs(own.policy_identifier)))),
        ("PolicyMappings", list(mappings)),
    ];
    let constraints = extension::<pkix::PolicyConstraints>(signed)?;
    for (field, is_zero, skips) in [
        ("InhibitAnyPolicy", "InhibitAnyPolicyZero", extension::<pkix::InhibitAnyPolicy>(signed)?.map(|own| own.0)),
        (
            "InhibitPolicyMapping",
            "InhibitPolicyMappingZero",
            constraints.as_ref().and_then(|own| own.inhibit_policy_mapping),
        ),
        (
            "RequireExplicitPolicy",
            "RequireExplicitPolicyZero",
            constraints.as_ref().and_then(|own| own.require_explicit_policy),
        ),
    ] {
        fields.extend([(field, int(skips.unwrap_or(0).into())), (is_zero, boolean(skips == Some(0)))]);
    }
    Ok(fields)
}
