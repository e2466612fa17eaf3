//! Spin, meshes, and obstacles and pins that move, from model files.

use std::fs;

use crate::{Folder, csv_rows};

const BALL: &str = r#"
run = { dt = 0.01, duration = 1 }
forces = [{ kind = "field", acceleration = [0, 0, -10] }]
contacts = { friction = 0.5 }

[[particles]]
name = "ball"
table = "mass radius x y z\n1 0.1 0 0 0.1"
"#;
const FLOOR: &str = "[[obstacles]]\nkind = 'plane'\nnormal = [0, 0, 1]\n";

fn with_model(rest: &str) -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("m.toml"), format!("{BALL}{rest}")).unwrap();
    folder
}

fn last_row(folder: &Folder) -> Vec<f64> {
    csv_rows(&folder.stdout("run m.toml -o -")).pop().unwrap()
}

/// With an inertia of k·m·r², a ball that is put down spinning rolls off at ω·r·k/(1 + k).
#[test]
fn a_spinning_ball_rolls_off_as_its_inertia_says_on_a_plane_or_a_mesh() {
    let stl = "solid\nfacet\nouter loop\nvertex -9 -9 0\nvertex 9 -9 0\nvertex 0 9 0\nendloop\nendfacet\nendsolid";
    let obj = "v -9 -9 0\nv 0.3 -9 0\nv 0.3 9 0\nv -9 9 0\nv 9 0 0\nf 1 2 3 4\nf 2 3 5";
    let mesh = |file: &str| format!("[[obstacles]]\nkind = 'mesh'\nfile = '{file}'");
    for (inertia, k) in [("'solid'", 0.4), ("'hollow'", 2.0 / 3.0), ("0.25", 0.25)] {
        for floor in [FLOOR.to_owned(), mesh("floor.stl"), mesh("floor.obj")] {
            let folder = with_model(&format!("spin = [0, 30, 0]\ninertia = {inertia}\n{floor}"));
            fs::write(folder.path("floor.stl"), stl).unwrap();
            fs::write(folder.path("floor.obj"), obj).unwrap();
            let row = last_row(&folder);
            let speed = 3.0 * k / (1.0 + k);
            assert!(
                (row[5] - speed).abs() + (row[9] - 10.0 * speed).abs() < 1e-6,
                "{floor}: {row:?}"
            );
        }
    }
}

#[test]
fn rows_and_frames_bring_the_spins_back() {
    let folder = with_model(&format!("spin = [3, 30, 5]\n{FLOOR}"));
    folder.stdout("run m.toml -o a.csv -o a.xyz");
    let expected = csv_rows(&folder.read("a.csv")).pop().unwrap();
    for source in ["file = 'a.csv'\nradius = 0.1\nmass = 1", "file = 'a.xyz'"] {
        let model =
            format!("run = {{ dt = 1, steps = 0 }}\n[[particles]]\nframe = -1\n{source}\n{FLOOR}");
        fs::write(folder.path("m.toml"), model).unwrap();
        assert_eq!(last_row(&folder)[2..], expected[2..], "{source}");
    }
}

/// The lift obeys h'' = 4·(1 − h) − 4·h', so h = 1 − (1 + 2t)·e⁻²ᵗ.
#[test]
fn a_floor_and_a_pin_follow_the_equations_beside_them() {
    let lift = "[system]\nequations = \"h'' = 4*(1 - h) - 4*h'\"\n";
    let height = 0.1 + 1.0 - 3.0 * evenstep::maths::exp(-2.0);
    for carrier in [FLOOR, "[[pins]]\nids = [0]\n"] {
        let folder = with_model(&format!("{lift}{carrier}offset = [0, 0, 'h']"));
        let row = last_row(&folder);
        assert!((row[4] - height).abs() < 1e-3, "{carrier}: {row:?}");
    }
}

#[test]
fn faults_name_their_place_and_a_remedy() {
    let press = "[[obstacles]]\nkind = 'plane'\npoint = [0, 0, 0.3]\nnormal = [0, 0, -1]\noffset = [0, 0, '-t']";
    for (rest, status, words) in [
        (format!("{FLOOR}{press}"), 1, "is crushed"),
        ("inertia = 'heavy'".into(), 2, "hollow"),
        ("inertia = inf\nspin = [0, 1, 0]".into(), 2, "is given a spin, and cannot have one"),
        (format!("{FLOOR}rotation = {{ angle = 't' }}"), 2, "no `axis`"),
        (format!("{FLOOR}offset = [0, 0, 'hieght']"), 2, "hieght"),
        ("[[obstacles]]\nkind = 'mesh'\nfile = 'absent.stl'".into(), 2, "absent.stl"),
        ("[[pins]]\nids = [1]".into(), 2, "m.toml:"),
    ] {
        with_model(&rest).fails("run m.toml", status, words);
    }
}

/// A ball rolls at 5/7 of g times the angle, so these gains give it x'' = −2.1·x − 2.9·x', and it comes to the middle.
#[test]
fn a_controller_balances_a_ball_on_a_beam() {
    let block = "[blocks.u]\nkind = 'pid'\nrate = '100 Hz'\nmeasurement = 'ball[0].x'\nkp = 0.3\nkd = 0.4\n";
    let servo = "[system]\nequations = \"a' = 20*(u - a)\"\n";
    for (between, angle) in [("", "u"), (servo, "a")] {
        let beam = format!("{FLOOR}rotation = {{ axis = [0, 1, 0], angle = '{angle}' }}");
        let folder = with_model(&format!("offset = [0.1, 0, 0]\n{block}{between}{beam}"));
        let row = csv_rows(&folder.stdout("run m.toml --duration 10 -o -")).pop().unwrap();
        assert!(row[2].abs() < 1e-3, "{angle}: {row:?}");
    }
}
