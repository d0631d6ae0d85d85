//! The README's first command, and its picture.

use crate::support::{Folder, assert_current};

fn example() -> Folder {
    Folder::with(&[
        (
            "examples/shop.yaml",
            include_str!("../../examples/shop.yaml"),
        ),
        (
            "examples/nodes.yaml",
            include_str!("../../examples/nodes.yaml"),
        ),
    ])
}

#[test]
fn the_first_command_finds_the_faults_of_the_example() {
    let command = include_str!("../../README.md")
        .lines()
        .find_map(|line| line.strip_prefix("cargo run -- "))
        .unwrap();
    let args: Vec<_> = command
        .split_whitespace()
        .take_while(|&word| word != "#")
        .collect();
    assert_eq!(example().run(&args).code, 0);
    let expected = [
        "error unsatisfiable-selector examples/shop.yaml:15",
        "error exceeds-allocatable examples/shop.yaml:39",
        "error too-many-replicas examples/shop.yaml:53",
    ];
    assert_eq!(example().findings(&args), expected);
}

#[test]
fn the_picture_is_real_output() {
    let output = example()
        .run(&[
            "examples/shop.yaml",
            "--nodes",
            "examples/nodes.yaml",
            "--color",
            "always",
        ])
        .stdout;
    let picture = anstyle_svg::Term::new().render_svg(output.split("\n\n").next().unwrap());
    assert_current("docs/diagnostic.svg", &picture);
}
