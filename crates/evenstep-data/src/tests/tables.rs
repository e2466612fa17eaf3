use super::{assert_noted, assert_refused, read};
use crate::{ParticleData, parse_particles};

#[track_caller]
fn table(text: &str) -> ParticleData {
    parse_particles("p.csv", text).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

#[test]
fn every_column_is_read_in_any_order() {
    let data = table("vz,name,radius,y,x,mass,z,vy,vx\n6,\"a, \"\"b\"\"\nc\",0,2,1,7,3,5,4\n");
    assert_eq!(data.positions, [[1.0, 2.0, 3.0]]);
    assert_eq!(data.velocities.unwrap(), [[4.0, 5.0, 6.0]]);
    assert_eq!((data.masses.unwrap(), data.radii.unwrap()), (vec![7.0], vec![0.0]));
    assert_eq!(data.names.unwrap(), ["a, \"b\"\nc"]);
    assert!(data.notes.is_empty());
}

#[test]
fn what_is_absent_is_zero_or_none() {
    let data = table("x,y,vy\n1,2,3");
    assert_eq!(data.positions, [[1.0, 2.0, 0.0]]);
    assert_eq!(data.velocities.unwrap(), [[0.0, 3.0, 0.0]]);
    assert!(data.masses.is_none() && data.radii.is_none() && data.names.is_none());
    assert_eq!(table("x\n1\n2").positions, [[1.0, 0.0, 0.0], [2.0, 0.0, 0.0]]);
    assert!(table("x,y,r,g,b\n1,2,255,0,0").radii.is_none());
    assert_eq!(table("x,y,r\n1,2,3").radii.unwrap(), [3.0]);
}

#[test]
fn untidy_tables_read_as_the_clean_one() {
    for text in [
        "m;x;y\n2;1,5;-1250\n3;0;0,25",
        "sep=;\nm;x;y\n2;1,5;-1.250,0\n3;0;0,25",
        "m;x;y\n2,000;1,500;-1\u{a0}250\n3;0;0,250",
        "m\tx\ty\n2\t1,5\t−1250\n3\t0\t0,25",
        "m x y\n2 1,5 -1250\n3 0 0,25",
        "m,x,y\n2,\"1,5\",-1250\n3,0,\"0,25\"",
        "m,x,y\n2,1.5,\"-1,250.0\"\n3,0,.25",
        "  m\t\tx   y\n  2\t1.5D0\t-1.25d+03 # first\n  3 +0 2.5E-1",
        "m,x,y\r2,1.5,-1250\r3,0,0.25\r\u{1a}",
        "# m x y\n2 1.5 -1250\n3 0 0.25",
        "# m,x,y\n2 1.5 -1250\n3 0 0.25",
        "# x and y are in metres\n# columns: m x y\n2,1.5,-1250\n% a remark\n3,0,0.25",
        "# mass x y z vx vy vz were exported\nm,x,y\n2,1.5,-1250\n3,0,0.25",
        "Two bodies in x and y\nRun,7\nG = 1\n\nm,x,y\n2,1.5,-1250\n3,0,0.25",
        "\"Unclosed title\n,Position,\nm,x,y\n2,1.5,-1250\n3,0,0.25",
        ",mass,x,y\n0,2,1.5,-1250\n1,3,0,0.25",
        "mass,x,y\nkg,m,m\n2,1.5,-1250\n3,0,0.25",
        "Mass (solar masses) X [AU] Y [AU]\n2 1.5 -1250\n3 0 0.25",
        "mass_kg,Position.X / m,'y in m'\n2,1.5,-1250\n3,0,0.25",
        "\"Mass\n(kg)\" , \"X\" , \"Y\",\n 2 , 1.5 , -1250 ,,\n,,,\n\n3,0,0.25\n,,,",
        "```\n| m | x | y |\n|---|--:|---|\n| 2 | 1.5 | -1250 |\n| 3 | 0 | 0.25 |\n```",
    ] {
        let data = table(text);
        assert_eq!(data.positions, [[1.5, -1250.0, 0.0], [0.0, 0.25, 0.0]], "{text:?}");
        assert_eq!(data.masses.unwrap(), [2.0, 3.0], "{text:?}");
        assert_eq!(data.notes, [""; 0], "{text:?}");
    }
}

#[test]
fn faults_name_the_row_and_the_column() {
    for (text, expected) in [
        ("x,y\n1,\n", "p.csv, row 2, column `y`: the cell is empty"),
        ("Title\n\nx,y\n1,2\n3,abc", "row 5, column `y`: `abc` is not a number"),
        ("name,x,y\n\"a\nb\",1,2\nc,NaN,2", "row 4, column `x`: `NaN` is not finite"),
        ("x,y\n1,1e999", "`1e999` is not finite"),
        ("x,y\nn/a,n/a\n1,2", "row 2, column `x`"),
        ("x,y\n(1),(2)\n1,2", "row 2, column `x`"),
        ("name,x,y\nH,,\nO,1,2", "row 2, column `x`: the cell is empty"),
        ("x,y\n1,2\n#N/A,2", "row 3, column `x`: `#N/A`"),
        ("x,y\n1,2\nx,y\n3,4", "row 3, column `x`"),
        ("x\ty\tz\n1\t\t3", "row 2, column `y`: the cell is empty"),
        ("m,x,y\n-1,1,2", "row 2, column `m`: `-1` is negative"),
        ("radius,x,y\n-1,1,2", "column `radius`: `-1` is negative"),
        ("x,y,z\n1,2\n1,2,3", "row 2, column `z`: the row has 2 cells"),
        ("x,y\n1,5,2,5", "row 2, column 3: the row has 4 cells"),
        ("x,y,\n1,5,2,", "row 2, column 3"),
        ("x\ty\n1,234\t2", "row 2, column `x`: `1,234` could be"),
        ("x;y\n1,234;0.5", "`1,234` could be"),
        ("x;y\n1.234;0,5", "`1.234` could be"),
        ("x;y\n1.234.567;0", "is not a number"),
        ("name,x,y\na,1,2\nTotal,1,2", "row 3, column `name`: this looks like a row of totals"),
        ("x,y,X (m)\n1,2,3", "row 1: columns 1 and 3 are both `x`"),
        ("x,yy\n1,2", "if `yy` is meant as `y`"),
        ("x,z\n1,2", "no column `y`"),
        ("a,b\n1,2", "no column `x` among `a`, `b`"),
        ("1,2\n3,4", "row 1: the table has no header"),
        ("x,y\n", "no rows"),
        ("Dear reader", "p.csv holds no table"),
        (" \n", "p.csv is empty"),
        ("x (m),y (km)\n1,2", "`x (m)` and `y (km)` have different units"),
        ("x,y\n[m],[km]\n1,2", "`x (m)` and `y (km)` have different units"),
    ] {
        assert_refused(parse_particles("p.csv", text), expected);
    }
}

#[test]
fn what_is_left_out_is_noted() {
    for (text, expected) in [
        ("x,y,mas\n1,2,3", "p.csv: ignored the column `mas`; if `mas` is meant as `mass`"),
        ("x,y,vx,vyy\n1,2,3,4", "if `vyy` is meant as `vy`"),
        ("x,y,mass,m\n1,2,3,4", "ignored the column `m`"),
        ("x (m),y (px)\n1,2", "`x` is in `m` but `y` is in `px`"),
        ("name,x,y\n#a,1,2\nb,3,4", "row 2: left out as a comment"),
        ("x,y\n#1,2\n3,4", "row 2: left out as a comment"),
        ("1,2\nx,y\n3,4", "row 1: left out"),
    ] {
        assert_noted(&table(text).notes, expected);
    }
}

#[test]
fn no_row_is_dropped_or_renumbered_in_silence() {
    assert_refused(read("p.csv", "x,y\n1 m,1 m\n3,4", None), "row 2");
    assert_refused(
        read("p.csv", "name,x,y\nb,3,4\n#2,1,2", None),
        "row 3: this could be a comment",
    );
    assert_noted(&table("x,y\n-,-\n3,4").notes, "row 2: left out");
    assert_noted(&table("id,x,y\n1,0,0\n2,3,4").notes, "count the rows, from 0");
}

#[test]
fn a_trajectory_has_frames() {
    let by_time = "t,id,x,y\n0,0,1,0\n0,1,2,0\n0.5,0,3,0\n0.5,1,4,0\n";
    let by_id = "t,id,x,y\n0,a,1,0\n0.5,a,3,0\n0,b,2,0\n0.5,b,4,0\n";
    for text in [by_time, by_id] {
        assert_eq!(table(text).positions, [[1.0, 0.0, 0.0], [2.0, 0.0, 0.0]]);
        assert_noted(&table(text).notes, "p.csv has 2 frames");
        for frame in [1, -1] {
            let data = read("p.csv", text, Some(frame)).unwrap();
            assert_eq!(data.positions, [[3.0, 0.0, 0.0], [4.0, 0.0, 0.0]]);
            assert!(data.notes.is_empty());
        }
        for frame in [2, -3, i64::MIN, i64::MAX] {
            assert_refused(read("p.csv", text, Some(frame)), "has 2 frames, so no frame");
        }
    }
    let interrupted = read("p.csv", format!("{by_time}1,0,5,0"), Some(-1)).unwrap();
    assert_noted(&interrupted.notes, "differ in size");
    assert_refused(read("p.csv", format!("{by_time}0,1,5,0"), None), "row 6, column `id`");
    assert_eq!(table("T,id,x,y\n300,0,1,0\n310,1,2,0").positions.len(), 2);
    assert_refused(read("p.csv", "x,y\n1,2", Some(1)), "has 1 frame,");
}
