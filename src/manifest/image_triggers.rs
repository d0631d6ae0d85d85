//! OpenShift's image triggers, which fill in an image that is written as a blank.

use super::validation::Validation;
use crate::yaml::Node;

/// Drops the refusals of blank images, if the object has a trigger.
pub(super) fn excuse_blanks(root: Node<'_>, validation: &mut Validation) {
    let annotation = root
        .at("metadata.annotations")
        .get("image.openshift.io/triggers");
    let mut triggers = root.at("spec.triggers").items();
    if !annotation.exists() && !triggers.any(|trigger| trigger.get("type").is("ImageChange")) {
        return;
    }
    let spec = root
        .at("spec.jobTemplate.spec.template.spec")
        .or(root.at("spec.template.spec"));
    for container in spec
        .get("initContainers")
        .items()
        .chain(spec.get("containers").items())
    {
        let image = container.get("image");
        if image.str().is_some_and(|text| text.trim().is_empty()) {
            validation
                .refusals
                .retain(|refusal| !refusal.span.contains(image.span()));
        }
    }
}
