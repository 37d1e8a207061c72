//! How a long job tells its caller how far it has got.

/// What a long job reports to. Each method does nothing unless it is overridden.
pub trait Progress: Sync {
    /// The job is now doing what `name` says, such as "writing".
    fn stage(&self, _name: &str) {}
    /// A count of so many `steps` starts from 0.
    fn begin(&self, _steps: u64) {}
    /// So many more steps are done.
    fn advance(&self, _steps: u64) {}
    /// So many steps are done in all.
    fn reach(&self, _steps: u64) {}
}

/// For a caller that does not want to know.
pub struct Silent;

impl Progress for Silent {}
