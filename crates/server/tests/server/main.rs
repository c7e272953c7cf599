//! Confirmations as a client meets them, with a small tool that asks, over a real socket.

mod earlier;
mod host;
mod modern;
mod tool;
