//! Open assets and their resident tables.
