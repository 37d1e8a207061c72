//! Vorbis and Opus take up to eight channels for loudspeakers, and order those otherwise than WAV does.

/// For each channel in WAV's order, its index as stored (Vorbis I, section 4.3.9). None if the orders agree.
pub(super) fn stored_channels(channels: usize) -> Option<&'static [usize]> {
    Some(match channels {
        3 => &[0, 2, 1],
        5 => &[0, 2, 1, 3, 4],
        6 => &[0, 2, 1, 5, 3, 4],
        7 => &[0, 2, 1, 6, 5, 3, 4],
        8 => &[0, 2, 1, 7, 5, 6, 3, 4],
        _ => return None,
    })
}

/// ffmpeg and oggenc reorder when they encode; libsndfile does not. The stream does not say which was done.
pub(super) fn caution(channels: usize) -> Option<String> {
    let stored = stored_channels(channels)?;
    let read_as = |index| 1 + stored.iter().position(|&own| own == index).unwrap_or(index);
    let order: Vec<_> = (0..channels).map(|index| read_as(index).to_string()).collect();
    Some(format!(
        "its {channels} channels are put from the Vorbis order of loudspeakers into that of WAV, which undoes what \
         ffmpeg does. If they were stored unchanged, as libsndfile stores them, microphones 1 to {channels} are now on \
         channels [{}]; give that as `channels` in the profile",
        order.join(", ")
    ))
}
