//! A pod's volumes and their sources.

use super::environment::FIELDS_FOR_VOLUMES;
use super::formats::{
    ABSOLUTE_PATH, DNS_LABEL, DRIVER_NAME, FILE_IN_VOLUME, PATH_WITHOUT_BACKSTEPS, SUBDOMAIN,
};
use super::{Validator, is_set};
use crate::manifest::{features, pod, resources, schema};
use crate::yaml::Node;

const HOST_PATH_TYPES: [&str; 8] = [
    "",
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
    "CharDevice",
    "BlockDevice",
];
const PROJECTIONS: [&str; 6] = [
    "secret",
    "configMap",
    "downwardAPI",
    "serviceAccountToken",
    "clusterTrustBundle",
    "podCertificate",
];
const LARGEST_MODE: i128 = 0o777;

impl Validator {
    pub(super) fn volumes(&mut self, spec: Node<'_>, claim_templates: Node<'_>) {
        // While its gate is off, an image volume is dropped whole.
        let is_image = |volume: &Node<'_>| volume.get("image").exists();
        let others = spec
            .get("volumes")
            .items()
            .filter(|volume| !is_image(volume));
        self.unique(
            others.map(|volume| volume.get("name")),
            "two volumes are named",
        );
        for volume in pod::kept_volumes(spec.get("volumes"), claim_templates) {
            if is_image(&volume) {
                self.only_with(features::IMAGE_VOLUMES, |this| this.volume(volume));
            } else {
                self.volume(volume);
            }
        }
    }

    fn volume(&mut self, volume: Node<'_>) {
        self.required_format(volume, "name", DNS_LABEL);
        let is_source = |field: &Node<'_>| {
            field.name() != "name" && field.exists() && schema::has_field("Volume", field.name())
        };
        let mut sources = volume.entries().filter(is_source);
        match (sources.next(), sources.next()) {
            (Some(first), Some(second)) => {
                self.at_most_one(volume, &[first.name(), second.name()]);
            }
            (Some(source), None) => self.volume_source(source),
            // With no source at all, it is an emptyDir.
            (None, _) => {}
        }
    }

    fn volume_source(&mut self, source: Node<'_>) {
        match source.name() {
            "emptyDir" => {
                let limit = source.get("sizeLimit");
                if resources::quantity(limit).is_some_and(|size| size.millis() < 0) {
                    self.refuse(limit, "`sizeLimit` is negative", "It must be 0 or more.");
                }
            }
            "hostPath" => {
                self.required_format(source, "path", PATH_WITHOUT_BACKSTEPS);
                self.one_of(source.get("type"), &HOST_PATH_TYPES);
            }
            "secret" => self.files_by_key(source, "secretName"),
            "configMap" => self.files_by_key(source, "name"),
            "downwardAPI" => self.downward_files(source),
            "projected" => self.projected(source),
            "persistentVolumeClaim" => {
                self.required(source, "claimName");
            }
            "ephemeral" => self.ephemeral(source),
            "nfs" => {
                self.required(source, "server");
                self.required_format(source, "path", ABSOLUTE_PATH);
            }
            "csi" => {
                self.required_format(source, "driver", DRIVER_NAME);
                if let Some(secret) = source.get("nodePublishSecretRef").present() {
                    self.required_format(secret, "name", SUBDOMAIN);
                }
            }
            "image" => {
                self.required(source, "reference");
                self.one_of(
                    source.get("pullPolicy"),
                    &["", "Always", "IfNotPresent", "Never"],
                );
            }
            _ => self.found.unjudged = Some("it mounts a disk of an in-tree type without a claim"),
        }
    }

    fn file_mode(&mut self, mode: Node<'_>) {
        if let Some(value) = mode.integer()
            && !(0..=LARGEST_MODE).contains(&value)
        {
            self.refuse(mode, format!("{value} is not a valid file mode"), "A mode is at most 0777 in octal, which is 511. Without the leading 0, a number is decimal.");
        }
    }

    fn file(&mut self, item: Node<'_>) {
        self.required_format(item, "path", FILE_IN_VOLUME);
        self.file_mode(item.get("mode"));
    }

    fn files_by_key(&mut self, source: Node<'_>, name_field: &str) {
        self.required(source, name_field);
        self.file_mode(source.get("defaultMode"));
        for item in source.get("items").items() {
            self.required(item, "key");
            self.file(item);
        }
    }

    fn downward_files(&mut self, source: Node<'_>) {
        self.file_mode(source.get("defaultMode"));
        for item in source.get("items").items() {
            self.file(item);
            self.exactly_one(item, &["fieldRef", "resourceFieldRef"]);
            if let Some(reference) = item.get("fieldRef").present() {
                self.field_reference(reference, FIELDS_FOR_VOLUMES);
            } else if let Some(reference) = item.get("resourceFieldRef").present() {
                self.required(reference, "containerName");
                self.resource_reference(reference);
            }
        }
    }

    fn projected(&mut self, volume: Node<'_>) {
        self.file_mode(volume.get("defaultMode"));
        let sources = volume.get("sources").items();
        let files = sources
            .clone()
            .flat_map(Node::entries)
            .flat_map(|source| source.get("items").items());
        self.unique(
            files.map(|file| file.get("path")),
            "two files of a projected volume are named",
        );
        for item in sources {
            let Some(source) = self.at_most_one(item, &PROJECTIONS) else {
                continue;
            };
            match source.name() {
                "secret" | "configMap" => self.files_by_key(source, "name"),
                "downwardAPI" => self.downward_files(source),
                "serviceAccountToken" => {
                    self.required_format(source, "path", FILE_IN_VOLUME);
                    self.within(source.get("expirationSeconds"), 600..=1 << 32);
                }
                _ => {
                    self.found.unjudged = Some("a volume projects a certificate or a trust bundle")
                }
            }
        }
    }

    fn ephemeral(&mut self, source: Node<'_>) {
        let claim = self.required(source, "volumeClaimTemplate");
        if !claim.exists() {
            return;
        }
        self.claim_template(claim);
        for field in claim.get("metadata").entries() {
            if !matches!(field.name(), "labels" | "annotations") && is_set(field) {
                self.forbidden(field, "in the claim template of an ephemeral volume");
            }
        }
    }
}
