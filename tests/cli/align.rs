//! Aligning sessions and plain files.

use crate::support::Desk;

#[test]
#[ignore = "align is not built yet"]
fn a_simulated_trip_is_aligned() {
    let desk = Desk::new();
    desk.expect(0, "record simulated --out trip --duration 5s");
    assert!(desk.expect(0, "align trip --json").json().is_object());
}
