// Which of a frame's repeated dispatches this is.

struct Stage {
    // 0 or SECOND_PHASE; ID_PHASE while ids or blended layers are drawn, for both phases at once.
    phase: u32,
    // The round of a traversal, of the Hi-Z reduction or of the sort; or which bin, pass or layer is drawn.
    round: u32,
}

var<uniform> stage: Stage;
