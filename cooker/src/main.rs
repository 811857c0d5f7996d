//! The `vgeo-cook` command.

mod cli;

#[global_allocator]
static ALLOCATOR: vgeo_cook::PagingAllocator = vgeo_cook::PagingAllocator;

fn main() -> std::process::ExitCode {
    cli::run()
}
