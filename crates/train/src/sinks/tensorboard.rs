use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use gradkiln_backend::State;
use prost::Message;

use super::Sink;
use super::log_file::LogFile;
use crate::{Record, Result};

/// Writes values and pictures for TensorBoard, with their names as tags and the step as the x axis.
#[derive(Debug)]
pub struct TensorBoard(LogFile);

// The fields of TensorFlow's `Event` and `Summary` messages that scalars and images need.
#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(uint64, tag = "2")]
    step: u64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    tag: String,
    // Optional, or a zero would be left out and the scalar lost.
    #[prost(float, optional, tag = "2")]
    value: Option<f32>,
    #[prost(message, optional, tag = "4")]
    image: Option<Image>,
}

#[derive(Message)]
struct Image {
    #[prost(uint32, tag = "1")]
    height: u32,
    #[prost(uint32, tag = "2")]
    width: u32,
    #[prost(uint32, tag = "3")]
    channels: u32,
    #[prost(bytes = "vec", tag = "4")]
    png: Vec<u8>,
}

impl TensorBoard {
    /// Adds to the event file in `folder`, and makes both if needed.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        LogFile::open(folder.as_ref().join("events.out.tfevents.gradkiln")).map(Self)
    }

    /// Frames an event as a TFRecord: its length and its bytes, each followed by a checksum.
    fn append(&mut self, event: Event) -> Result<()> {
        let wall_time =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let bytes = Event { wall_time, ..event }.encode_to_vec();
        let length = (bytes.len() as u64).to_le_bytes();
        let checksum = |part: &[u8]| {
            crc32c::crc32c(part).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
        };
        self.0.append(&[&length[..], &checksum(&length), &bytes, &checksum(&bytes)].concat())
    }
}

impl Sink for TensorBoard {
    fn write(&mut self, record: Record) -> Result<()> {
        let (step, values) = match record {
            Record::Values(values) => {
                let scalar = |(tag, value): (&str, f64)| Entry {
                    tag: tag.into(),
                    value: Some(value as f32),
                    image: None,
                };
                (values.step, values.scalars().map(scalar).collect())
            }
            Record::Picture(picture) => {
                let [height, width, channels] = picture.size.map(|side| side as u32);
                let image = Some(Image { height, width, channels, png: picture.png.clone() });
                (picture.step, vec![Entry { tag: picture.name.clone(), value: None, image }])
            }
            _ => return Ok(()),
        };
        if self.0.length()? == 0 {
            self.append(Event { file_version: Some("brain.Event:2".into()), ..Event::default() })?;
        }
        self.append(Event { step, summary: Some(Summary { values }), ..Event::default() })
    }

    fn name(&self) -> String {
        self.0.name()
    }

    fn save_state(&mut self) -> Result<State> {
        self.0.save_state()
    }

    fn load_state(&mut self, state: &State) -> Result<()> {
        self.0.load_state(state)
    }
}
