// Stands in for the overdraw counter while no debug view needs it.

fn count_fragment(pixel: u32) {}
