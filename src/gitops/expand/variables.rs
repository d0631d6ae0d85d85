//! Gathers a Flux Kustomization's variables, and substitutes them in what it built.

use rustc_hash::FxHashMap;

use super::queue::Pending;
use super::{Expansion, Rendering};
use crate::gitops::flux::substitute;
use crate::gitops::flux::substitute::{Substituted, Variable};
use crate::gitops::store::{Store, StoredValue};
use crate::gitops::trace::{Made, Origin};
use crate::yaml::Text;

#[derive(Default)]
struct Variables {
    /// Nothing for one whose value cannot be read.
    values: FxHashMap<String, Option<Text>>,
    /// A source that cannot be read may define any other.
    is_open: bool,
}

impl Variables {
    fn get(&self, name: &str) -> Variable<'_> {
        match self.values.get(name) {
            Some(Some(value)) => Variable::Is(value),
            None if !self.is_open => Variable::Undefined,
            _ => Variable::Unknown,
        }
    }

    fn set(&mut self, name: &str, value: Option<&Text>) {
        // Flux takes the line ends out.
        self.values.insert(
            name.to_owned(),
            value.map(|value| Text::new(value.replace('\n', ""), value.span)),
        );
    }
}

impl Expansion<'_> {
    pub(super) fn substitute_all(&mut self, units: Vec<Pending>) {
        let texts = units
            .iter()
            .map(|pending| self.substituted(pending))
            .collect();
        for (mut pending, file) in units.into_iter().zip(self.files.add(texts)) {
            pending.unit.members[0].file = file;
            self.settle_build(pending);
        }
    }

    fn substituted(&self, pending: &Pending) -> Rendering {
        let built = &self.files.sources()[pending.unit.members[0].file];
        let variables = self.variables(pending);
        let has_effect = variables.is_open
            || !variables.values.is_empty()
            || pending
                .post_build()
                .is_some_and(|post_build| post_build.always);
        let Substituted { text, replacements } = if has_effect {
            substitute::substitute(built, &|name| variables.get(name))
        } else {
            Substituted {
                text: built.text().to_owned(),
                replacements: Vec::new(),
            }
        };
        let origin = Origin::new(
            pending.context.root,
            pending.build.span,
            Made::Substituted {
                from: built.id,
                replacements,
            },
        );
        Rendering {
            name: built.name.clone(),
            text,
            origin,
            is_deployed: true,
        }
    }

    fn variables(&self, pending: &Pending) -> Variables {
        let mut variables = Variables::default();
        let (Some(post_build), Some(sync)) = (pending.post_build(), &pending.sync) else {
            return variables;
        };
        for source in &post_build.sources {
            let store = match self.store(&source.object, sync) {
                Some(store) => store,
                None if source.is_optional => continue,
                None => Store::hidden(),
            };
            if store.is_open {
                variables.is_open = true;
                variables
                    .values
                    .values_mut()
                    .for_each(|value| *value = None);
            }
            for (name, value) in &store.entries {
                variables.set(name, value.as_ref().and_then(StoredValue::text));
            }
        }
        for (name, value) in &post_build.variables {
            variables.set(name, Some(value));
        }
        // The cluster that it goes to comes before the hub that declares it.
        let clusters = [pending.context.cluster, sync.context.cluster]
            .into_iter()
            .flatten();
        for (name, value) in clusters
            .filter_map(|id| self.request.clusters[id].cluster)
            .flat_map(|cluster| &cluster.variables)
        {
            if !matches!(variables.get(name), Variable::Is(own) if own.known().is_some()) {
                variables.set(name, Some(value));
            }
        }
        variables
    }
}
