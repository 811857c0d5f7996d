// Which of a frame's repeated dispatches this is.

struct Stage {
    // 0 or SECOND_PHASE; ID_PHASE while the portable path draws everything again for its ids.
    phase: u32,
    // The round of a traversal, of the Hi-Z reduction or of the sort; or which hardware bin is drawn.
    round: u32,
}

var<uniform> stage: Stage;

const ID_PHASE = 64u;
