//! Lets this package's programs find libtorch.

fn main() {
    gradkiln_fetch::link_libtorch();
}
