//! Random requests and limits, in many spellings and near the sizes of the nodes.

use serde_json::{Value, json};

use crate::dice::Dice;

/// Amounts of one resource, each list in rising order.
struct Scale {
    name: &'static str,
    modest: &'static [&'static str],
    large: &'static [&'static str],
}

const CPU: Scale = Scale {
    name: "cpu",
    modest: &["0", "50m", "0.1", "200m", "25e-2", "450m", "0.5"],
    large: &[
        "800m", "0.9", "900001u", "1", "1.9", "1901m", "2", "3900m", "8", "100",
    ],
};
const MEMORY: Scale = Scale {
    name: "memory",
    modest: &["100m", "32Mi", "100M", "128Mi", "2e8", "0.25Gi", "524288Ki"],
    large: &[
        "960Mi",
        "1Gi",
        "1073741825",
        "2G",
        "2Gi",
        "3900Mi",
        "4G",
        "8Gi",
        "0.1Ti",
    ],
};
const DISK: Scale = Scale {
    name: "ephemeral-storage",
    modest: &["1Gi", "5G"],
    large: &["10G", "10Gi", "11G", "1T"],
};

pub fn for_container(dice: &Dice) -> Value {
    let mut resources = json!({});
    for (scale, odds) in [(CPU, 70), (MEMORY, 70), (DISK, 8)] {
        if dice.percent(odds) {
            add(dice, &scale, 20, &mut resources);
        }
    }
    if dice.percent(5) {
        add_whole(
            dice,
            "example.com/fpga",
            dice.mostly(&["1", "2", "3", "1000m"], 8, &["0.5"]),
            &mut resources,
        );
    }
    if dice.percent(4) {
        add_huge_pages(dice, &mut resources);
    }
    if dice.percent(1) {
        let faults = [
            ("cpu", "-1"),
            ("memory", "1GB"),
            ("memory", "1 Gi"),
            ("fpga", "1"),
            ("storage", "1Gi"),
            ("CPU", "1"),
        ];
        let (name, amount) = dice.pick(&faults);
        resources["requests"][name] = amount.into();
    }
    resources
}

/// Mostly large, because a pod may not ask for less than its containers do.
pub fn for_pod(dice: &Dice) -> Value {
    let mut resources = json!({});
    for scale in dice.subset(&[&CPU, &MEMORY], 2) {
        add(dice, scale, 90, &mut resources);
    }
    if dice.percent(25) {
        add_huge_pages(dice, &mut resources);
    }
    if dice.percent(3) {
        add(dice, &DISK, 0, &mut resources);
    }
    resources
}

fn add(dice: &Dice, scale: &Scale, odds_of_large: u32, resources: &mut Value) {
    let amounts = if dice.percent(odds_of_large) {
        scale.large
    } else {
        scale.modest
    };
    let mut places = [(); 2].map(|()| dice.number(1..=amounts.len() as u32) as usize - 1);
    // Now and then, a request is left above its limit.
    if dice.percent(96) {
        places.sort();
    }
    let [request, limit] = places.map(|place| spell(dice, amounts[place]));
    let (has_request, has_limit) =
        dice.pick(&[(true, false), (false, true), (true, true), (true, true)]);
    if has_request {
        resources["requests"][scale.name] = request;
    }
    if has_limit {
        resources["limits"][scale.name] = limit;
    }
}

/// A plain number may stand with or without quotes.
fn spell(dice: &Dice, amount: &str) -> Value {
    serde_json::from_str(amount)
        .ok()
        .filter(|_| dice.percent(50))
        .unwrap_or_else(|| amount.into())
}

fn add_huge_pages(dice: &Dice, resources: &mut Value) {
    let whole_pages = [
        ("hugepages-2Mi", "32Mi"),
        ("hugepages-2Mi", "64Mi"),
        ("hugepages-2Mi", "1Gi"),
        ("hugepages-1Gi", "2Gi"),
    ];
    let (name, amount) = dice.mostly(&whole_pages, 8, &[("hugepages-2Mi", "3Mi")]);
    add_whole(dice, name, amount, resources);
}

/// For what cannot be overcommitted: it needs a limit, and any request must equal that.
fn add_whole(dice: &Dice, name: &str, amount: &str, resources: &mut Value) {
    let valid = [(None, Some(amount)), (Some(amount), Some(amount))];
    let (request, limit) = dice.mostly(
        &valid,
        10,
        &[(Some(amount), None), (Some("0"), Some(amount))],
    );
    for (side, amount) in [("requests", request), ("limits", limit)] {
        if let Some(amount) = amount {
            resources[side][name] = amount.into();
        }
    }
}
