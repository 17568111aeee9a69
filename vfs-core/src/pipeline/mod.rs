mod turns;

pub(crate) use turns::Turns;
