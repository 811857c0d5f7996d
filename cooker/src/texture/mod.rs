//! Turns images into block-compressed textures.
