//! The embedded tables of instance types. Each is parsed when it is first asked for.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cloud {
    Aws,
    Azure,
    Gcp,
}

/// A type as its cloud advertises it.
#[derive(Debug)]
pub(crate) struct InstanceType {
    pub cloud: Cloud,
    pub name: &'static str,
    pub cores: i128,
    pub mebibytes: i128,
    /// The memory may have been rounded down to whole GiB.
    pub is_rounded: bool,
    pub arch: &'static str,
    facts: &'static str,
}

static AWS: LazyLock<Vec<InstanceType>> =
    LazyLock::new(|| parse(Cloud::Aws, include_str!("aws.txt")));
static AZURE: LazyLock<Vec<InstanceType>> =
    LazyLock::new(|| parse(Cloud::Azure, include_str!("azure.txt")));
static GCP: LazyLock<Vec<InstanceType>> =
    LazyLock::new(|| parse(Cloud::Gcp, include_str!("gcp.txt")));

/// By their names in lower case, since Azure takes them in any.
type Index = FxHashMap<String, &'static InstanceType>;

static AWS_BY_NAME: LazyLock<Index> = LazyLock::new(|| index(&AWS));
static AZURE_BY_NAME: LazyLock<Index> = LazyLock::new(|| index(&AZURE));
static GCP_BY_NAME: LazyLock<Index> = LazyLock::new(|| index(&GCP));

fn index(types: &'static [InstanceType]) -> Index {
    types
        .iter()
        .map(|listed| (listed.name.to_ascii_lowercase(), listed))
        .collect()
}

fn parse(cloud: Cloud, table: &'static str) -> Vec<InstanceType> {
    let row = |line: &'static str| {
        let mut fields = line.splitn(5, ' ');
        let name = fields.next()?;
        let cores = fields.next()?.parse().ok()?;
        let memory = fields.next()?;
        Some(InstanceType {
            cloud,
            name,
            cores,
            mebibytes: memory.trim_end_matches('~').parse().ok()?,
            is_rounded: memory.ends_with('~'),
            arch: fields.next()?,
            facts: fields.next().unwrap_or_default(),
        })
    };
    table.lines().skip(1).filter_map(row).collect()
}

impl Cloud {
    pub(crate) fn types(self) -> &'static [InstanceType] {
        match self {
            Self::Aws => &AWS,
            Self::Azure => &AZURE,
            Self::Gcp => &GCP,
        }
    }
}

impl InstanceType {
    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        let index = match name {
            _ if name.contains('.') => &AWS_BY_NAME,
            _ if name.contains('_') => &AZURE_BY_NAME,
            _ => &GCP_BY_NAME,
        };
        index.get(&name.to_ascii_lowercase()).copied()
    }

    pub(crate) fn facts(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.facts
            .split(' ')
            .filter_map(|fact| fact.split_once('='))
    }

    pub(crate) fn number(&self, key: &str) -> Option<i128> {
        self.facts().find(|&(own, _)| own == key)?.1.parse().ok()
    }

    pub(crate) fn devices(&self) -> impl Iterator<Item = (&'static str, i128)> {
        self.facts()
            .filter(|(key, _)| key.contains('/'))
            .filter_map(|(key, count)| Some((key, count.parse().ok()?)))
    }

    pub(crate) fn gpus(&self) -> i128 {
        self.devices()
            .filter(|(device, _)| device.ends_with("/gpu"))
            .map(|(_, count)| count)
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_read_and_can_be_found() {
        for (cloud, text) in [
            (Cloud::Aws, include_str!("aws.txt")),
            (Cloud::Azure, include_str!("azure.txt")),
            (Cloud::Gcp, include_str!("gcp.txt")),
        ] {
            assert_eq!(cloud.types().len(), text.lines().count() - 1);
            for listed in cloud.types() {
                assert_eq!(
                    InstanceType::find(listed.name).map(|found| found.name),
                    Some(listed.name)
                );
            }
        }
    }
}
