//! Errors in a model of particles name the place and the remedy.

use evenstep::{ErrorKind, Model, Settings};

use crate::bad_input::assert_refused;
use crate::time;

const TWO: &str = "[[particles]]\nname = 'two'\nblock = { points = [2, 1, 1], spacing = 1 }\n";

#[test]
fn faults_in_groups() {
    for (keys, words) in [
        ("mass = §-1", &["`mass` is -1", "positive"][..]),
        ("mass = '2*§m'", &["unknown name `m`"]),
        ("pinned = [0, §2]", &["0 to 1"]),
        ("pinned = §'y'\noffset = [0, 0.5, 0]", &["neither true nor false"]),
        ("pinned = 'y > §t'", &["cannot depend on `t`"]),
        ("offset = §[1, 2]", &["3 dimensions"]),
        ("species = §'argon'", &["\"Ar\""]),
        ("pinned = [0]\ntemperature = §1", &["two free particles"]),
        ("[space]\nperiodic = [1, §0, 1]", &["positive"]),
        ("[space]\nperiodic = §10", &["[10, 10, 10]"]),
        ("[[particles]]\nname = §'two'\nplummer.count = 2", &["two groups"]),
    ] {
        assert_refused(&format!("{TWO}{keys}"), words);
    }
    assert_refused("§[[particles]]\nname = 'a'", &["one of file, table"]);
    assert_refused("[§particles]\nname = 'a'", &["[[particles]]"]);
    assert_refused(
        "space.dimensions = 2\n§[[particles]]\ntable = \"x,y,z\\n0,0,1\"",
        &["`z` of particle 0"],
    );
    assert_refused("space.dimensions = 2\n[[particles]]\nplummer = §{ count = 9 }", &["hexagonal"]);
    assert_refused(&format!("parameters.energy = §1\n{TWO}"), &["defined twice"]);
}

#[test]
fn faults_in_sources() {
    for (source, words) in [
        ("block = { points = [2, §2.5], spacing = 1 }", &["whole number"][..]),
        ("block = { points = §[2, 0], spacing = 1 }", &["1 or more"]),
        ("block = { points = [2, 2], §spaceing = 1 }", &["`spacing`"]),
        ("block = §{ points = [2, 2] }", &["`spacing` is missing"]),
        (
            "lattice = { kind = 'fcc', cells = §[9999, 9999, 9999], density = 1 }",
            &["GB of memory", "fewer"],
        ),
        ("lattice = { kind = 'fcc', cells = §[4, 4], density = 1 }", &["3 dimensions"]),
        ("lattice = { kind = §'fc', cells = [4, 4, 4], density = 1 }", &["`fcc`"]),
        ("plummer = { count = §1e300 }", &["GB of memory"]),
        ("sheet = { points = [2, 2], size = [1, §0] }", &["not 0"]),
        ("table = §'''\nx,y,mass\n0,0,1\n1,0,-1\n'''", &["row 3", "mass"]),
        ("file = §'absent.csv'", &["absent.csv"]),
    ] {
        assert_refused(&format!("[[particles]]\n{source}"), words);
    }
}

#[test]
fn faults_in_forces() {
    for (force, words) in [
        ("kind = §'gravty'", &["`gravity`"][..]),
        ("kind = 'gravity'\n§g = 1", &["field", "[0, 0, -9.81]"]),
        ("kind = 'gravity'\naccuracy = §0", &["between 0 and 1"]),
        ("kind = 'gravity'\ngroups = [§'tow']", &["`two`"]),
        ("kind = §'gravity'\n[space]\nperiodic = [9, 9, 9]", &["periodic box"]),
        (
            "kind = 'lennard-jones'\ncutoff = §2.5\n[space]\nperiodic = [9, 4.9, 9]",
            &["over half", "2.45"],
        ),
        ("kind = 'pair'\ncutoff = 2\npotential = '1/§x'", &["unknown name `x`", "`r`"]),
        ("kind = §'springs'\nstiffness = 1", &["no springs"]),
        (
            "kind = 'springs'\nstiffness = 1\ntable = §\"i,j\\n0,1\\n1,2\"",
            &["row 3", "no particle 2"],
        ),
        ("kind = 'springs'\nstiffness = §-1\ntable = \"i,j\\n0,1\"", &["`stiffness` is -1"]),
        ("kind = 'field'\nacceleration = §[0, 1]", &["3 dimensions"]),
        ("kind = 'field'\nacceleration = [0, '1 + §two[2].x', 0]", &["`two[1]`"]),
        ("kind = 'field'\nacceleration = [0, 0, '§two[0].w']", &["vx, vy, vz"]),
        ("kind = 'field'\npotential = §'vx^2'", &["`acceleration`"]),
        (
            "kind = 'field'\nacceleration = ['-vx', 0, 0]\n[run]\nmethod = §'leapfrog'",
            &["velocities", "verlet"],
        ),
        ("kind = 'gravity'\n[run]\nmethod = §'gauss4'", &["implicit", "blanes-moan4"]),
    ] {
        assert_refused(&format!("{TWO}[[forces]]\n{force}"), words);
    }
    assert_refused(&format!("{TWO}§[[forces]]\nG = 1"), &["no `kind`"]);
    assert_refused(
        &format!("{TWO}{}[[forces]]\nkind = §'gravity'", TWO.replace("two", "more")),
        &["`two[0]`", "`more[0]`", "softening"],
    );
}

#[test]
fn faults_in_signals() {
    for (rest, words) in [
        ("[system]\nequations = 'u = §tow[0].x'", &["`two`"][..]),
        ("[system]\nequations = '§energy = 1'", &["defined twice"]),
        ("[system]\nequations = \"u = §two[0].x'\"", &["`bodies[3].vx`"]),
        ("[run]\nrecord = §['two[5].x']", &["no particle 5"]),
        ("[run]\nrecord = [§'kinetik']", &["`kinetic`"]),
    ] {
        assert_refused(&format!("{TWO}{rest}"), words);
    }
}

#[test]
fn a_batch_of_particles_is_refused() {
    let model = Model::parse(&format!("parameters.k = 1\n{TWO}")).unwrap();
    let error = model.start_batch(&Settings::new().dt(time("1")), &[("k", &[1.0])]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadInput);
}

#[test]
fn a_frame_with_no_masses_needs_the_groups() {
    let frames = "t,id,x,y,z\n0,0,0,0,0\n0,1,1,0,0\n1,0,0,0,0\n1,1,2,0,0\n";
    let started = |keys: &str| {
        let text = format!("run.dt = 1\nparticles = [{{ file = 'a.csv'{keys} }}]");
        crate::with_files(&text, &[("a.csv", frames)]).0?.start(&evenstep::Settings::new())
    };
    crate::assert_refused(started(""), "have no masses");
    assert_eq!(started(", mass = 2").unwrap().particles().unwrap().masses(), [2.0; 2]);
}
