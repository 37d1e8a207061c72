//! Findings, faults and next steps in `--json`, where each carries its words beside its data.

use serde::{Serialize, Serializer};
use serde_json::json;

use super::{Alike, fault_title};
use crate::assess::{Fault, Finding, Step};

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({
            "kind": self.kind(),
            "severity": self.severity(),
            "session": self.session,
            "prototype": self.prototype,
            "mic": self.mic,
            "start_s": self.span.map(|span| span.start),
            "end_s": self.span.map(|span| span.end),
            "message": Alike::one(self).message(),
            "evidence": self.problem,
        })
        .serialize(serializer)
    }
}

impl Serialize for Fault {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({
            "kind": self.kind,
            "device": self.device,
            "message": self.told.as_deref().unwrap_or(fault_title(self.kind)),
            "start_s": self.start_s,
            "end_s": self.end_s,
            "cost_s": self.cost_s,
            "shares_cost": self.shares_cost,
        })
        .serialize(serializer)
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
