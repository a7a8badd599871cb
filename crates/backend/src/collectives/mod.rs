//! Communication between the processes of one fit.
