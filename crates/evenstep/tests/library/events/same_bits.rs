//! Events in lanes, on any back end, at any `every`, and through checkpoints.

use evenstep::{Method, Model};

use crate::{after, backends, model_text, settings};

const METHODS: [Method; 4] = [Method::Verlet, Method::BlanesMoan4, Method::Rk4, Method::Radau3];
const STEPS: u64 = 700;

/// Each bounces, rests and lifts off; the second under a block, which also triggers an event.
fn models() -> [Model; 2] {
    let ball = "h'' = lift - 10 - sin(h)\nh(0) = 1\nenergy = h'^2/2 + 10*h\n\
                when h < 0: h' = -e*h', n = n + 1\nwhen lift > 3: lifts = lifts + 1";
    let block =
        "[blocks.lift]\nkind = 'equations'\nperiod = 0.05\nequations = 'lift = 11*sin(t/3)'";
    let open = model_text("e = 0.5", &format!("{ball}\nlift = 11*sin(t/3)"));
    [open, model_text("e = 0.5", ball) + block].map(|text| Model::parse(&text).unwrap())
}

#[test]
fn each_member_of_a_batch_has_the_bits_of_its_own_run() {
    let values: Vec<f64> = (0..11).map(|tenths| f64::from(tenths) / 10.0).collect();
    for (model, method) in models().iter().flat_map(|model| METHODS.map(|method| (model, method))) {
        let settings = settings(method, "0.01");
        let alone = |&e: &f64| after(model, &settings.clone().set("e", e), STEPS).hash();
        let expected: Vec<String> = values.iter().map(alone).collect();
        for backend in backends() {
            let settings = settings.clone().backend(backend);
            let mut batch = model.start_batch(&settings, &[("e", &values)]).unwrap();
            [1, 77, STEPS - 78].into_iter().for_each(|count| batch.step(count).unwrap());
            assert_eq!(batch.hashes(), expected, "{method} on {backend}");
            assert_eq!(batch.get("lifts").unwrap(), [1.0; 11]);
        }
    }
}

#[test]
fn a_resume_at_every_tick_and_any_every_change_no_bit() {
    for (model, method) in models().iter().flat_map(|model| METHODS.map(|method| (model, method))) {
        let settings = settings(method, "0.01").steps(STEPS);
        let mut simulations = [0; 2].map(|_| after(model, &settings, 0));
        let mut energies = vec![simulations[0].get("energy").unwrap()];
        for _ in 0..STEPS {
            simulations[0].step(1).unwrap();
            energies.push(simulations[0].get("energy").unwrap());
            let checkpoint = simulations[0].checkpoint();
            simulations[1].restore(&checkpoint).unwrap();
            simulations.swap(0, 1);
        }
        for (backend, every) in backends().flat_map(|backend| [(backend, 1), (backend, 7)]) {
            let run = model.run(&settings.clone().backend(backend).every(every)).unwrap();
            let expected: Vec<f64> = energies.iter().copied().step_by(every as usize).collect();
            assert_eq!(run.signal("energy").unwrap(), expected, "{method} on {backend}");
            assert_eq!(run.summary().hash, simulations[0].hash(), "{method} on {backend}");
        }
    }
}

#[test]
fn a_comparison_that_fires_nothing_changes_no_bit() {
    let swing = "x'' = -sin(x)\nx(0) = 2\n";
    let texts = [swing, &format!("{swing}when x < 0 and t < 0: x = 1")];
    for method in crate::methods() {
        let [plain, watched] = texts
            .map(|text| after(&crate::model("", text), &settings(method, "0.1"), 300).values());
        assert_eq!(plain, watched, "{method}");
    }
}

#[test]
fn stepping_allocates_nothing() {
    for (model, method) in models().iter().flat_map(|model| METHODS.map(|method| (model, method))) {
        let settings = settings(method, "0.01");
        let mut simulation = model.start(&settings).unwrap();
        let mut batch = model.start_batch(&settings, &[("e", &[0.0, 0.4, 1.0])]).unwrap();
        let counted = allocation_counter::measure(|| {
            simulation.step(STEPS).unwrap();
            batch.step(STEPS).unwrap();
        });
        assert_eq!(counted.count_total, 0, "{method}");
    }
}
